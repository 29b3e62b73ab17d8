# A job for .gitlab-ci.yml. Its image needs revalidate, git and whatever the checks run.
revalidate:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
  cache:
    key: revalidate-$CI_JOB_NAME_SLUG-$CI_COMMIT_REF_SLUG
    fallback_keys:
      - revalidate-$CI_JOB_NAME_SLUG-$CI_DEFAULT_BRANCH_SLUG
    paths:
      - .revalidate/
    when: always
  script:
    # Unless the image runs as root, the checkout belongs to another user, and git refuses it.
    - git rev-parse 2>/dev/null || git config --global --add safe.directory "$CI_PROJECT_DIR"
    - revalidate gate --junit revalidate.xml --html revalidate.html
  after_script:
    # Whoever reads the cache could guess a short secret with its salt.
    - rm -f .revalidate/salt
  artifacts:
    when: always
    paths:
      - revalidate.html
    reports:
      junit: revalidate.xml
