# Jobs for .gitlab-ci.yml that spread the gate over four shards. The last job gives the verdict.
# Their image needs revalidate, git and whatever the checks run. Put it, and any variables, in .revalidate
# below: a receipt holds only where its programs and variables are the same. If a variable holds a short
# password, define a masked variable REVALIDATE_SALT. Without it, receipts that rest on one hold in no other job.
.revalidate:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
  before_script:
    # Unless the image runs as root, the checkout belongs to another user, and git refuses it.
    - git rev-parse 2>/dev/null || git config --global --add safe.directory "$CI_PROJECT_DIR"

# Only this job reads the cache, so all shards start from one store even if their runners have different caches.
revalidate-start:
  extends: .revalidate
  cache:
    key: revalidate-shards-$CI_COMMIT_REF_SLUG
    fallback_keys:
      - revalidate-shards-$CI_DEFAULT_BRANCH_SLUG
    paths:
      - .revalidate/
    policy: pull
  script:
    - mkdir -p .revalidate
  artifacts:
    paths:
      - .revalidate/
    expire_in: 1 week

revalidate-shard:
  extends: .revalidate
  needs: [revalidate-start]
  parallel: 4
  script:
    # Checks must not see the shard's number: they would depend on it, and some test runners would split by it.
    - env -u CI_NODE_INDEX -u CI_NODE_TOTAL revalidate gate --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
  after_script:
    # Whoever reads the artifacts could guess a short secret with the salt.
    - rm -f .revalidate/salt
    - mv .revalidate ".revalidate-$CI_JOB_ID"
    - mkdir -p .revalidate/shards
    - mv ".revalidate-$CI_JOB_ID" ".revalidate/shards/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths:
      - .revalidate/shards/
    expire_in: 1 week

revalidate:
  extends: .revalidate
  needs: [revalidate-shard]
  when: always
  cache:
    key: revalidate-shards-$CI_COMMIT_REF_SLUG
    paths:
      - .revalidate/
    policy: push
    when: always
  script:
    - revalidate cache merge .revalidate/shards/*
    - env -u CI_NODE_INDEX -u CI_NODE_TOTAL revalidate gate --require-receipts --junit revalidate.xml --html revalidate.html
  after_script:
    - rm -rf .revalidate/salt .revalidate/shards
  artifacts:
    when: always
    paths:
      - revalidate.html
    reports:
      junit: revalidate.xml
