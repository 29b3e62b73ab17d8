# A workflow for .github/workflows that spreads the gate over four jobs. Make `gate` the required check.
# Give all three jobs the same runner or container. Give the last two the same variables, and the same
# steps to install what the checks run: a receipt holds only where its programs and variables are the same.
name: revalidate
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
permissions:
  contents: read
env:
  # Define this secret if a variable holds a short password. Without it, receipts that rest on one hold in no other job.
  REVALIDATE_SALT: ${{ secrets.REVALIDATE_SALT }}
jobs:
  start:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/revalidate@VERSION
        with:
          shard: start
  shard:
    needs: start
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1/4, 2/4, 3/4, 4/4]
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/revalidate@VERSION
        with:
          shard: ${{ matrix.shard }}
  gate:
    needs: shard
    # Without this, a shard that fails would skip this job, and GitHub counts a skipped check as passed.
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/revalidate@VERSION
        with:
          shard: merge
