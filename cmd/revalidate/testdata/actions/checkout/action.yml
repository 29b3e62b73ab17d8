name: checkout
description: Fetches one commit from $ORIGIN. As in a container, the checkout then belongs to another user.
runs:
  using: composite
  steps:
    - shell: sh
      run: |
        git init -q
        git remote add origin "file://$ORIGIN"
        git fetch -q --depth 1 origin work
        git checkout -q FETCH_HEAD
        echo GIT_TEST_ASSUME_DIFFERENT_OWNER=1 >> "$GITHUB_ENV"
