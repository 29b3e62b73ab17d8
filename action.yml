name: revalidate
description: Gate a merge on the checks that the change affects, with receipts kept between runs.
inputs:
  args:
    description: More arguments for `revalidate gate`, separated by spaces.
    default: ""
  working-directory:
    description: The folder that holds revalidate.toml.
    default: .
  shard:
    description: >-
      Spreads the gate over several jobs: `start` in a first job, I/N (as in 2/4) in each shard,
      and `merge` in a last job, which gives the verdict.
    default: ""
  cache-key:
    description: >-
      Jobs with the same key share their receipts. By default each job and each leg of a matrix has
      a key of its own, and the jobs that set `shard` have one together.
    default: ""
  matrix:
    description: Tells the legs of a matrix apart. Leave it unset.
    default: ${{ toJSON(matrix) }}
runs:
  using: composite
  # The scripts are for sh, since a container may have no bash.
  steps:
    - id: plan
      shell: sh
      env:
        SHARD: ${{ inputs.shard }}
        JOB: ${{ inputs.cache-key || inputs.shard != '' && 'shards' || format('{0} {1}', github.job, inputs.matrix) }}
        FOLDER: ${{ inputs.working-directory }}
      run: |
        output() { echo "$1" >> "$GITHUB_OUTPUT"; }
        checksum() { cksum | cut -d' ' -f1; }
        key=revalidate-$RUNNER_OS-$RUNNER_ARCH-$(printf '%s\n' "$JOB" "$FOLDER" | checksum)
        output "key=$key"
        # The store lies outside the checkout, where a pull request cannot commit to it.
        output "dir=$RUNNER_TEMP/$key"
        case $SHARD in
          '') ;;
          start) output send=start; exit ;;
          [1-9]*/[1-9]*) output "receive=$key-start"; output "send=${SHARD%/*}" ;;
          merge) output "receive=$key-*" ;;
          *) echo "::error::The input 'shard' must be start, merge, or I/N as in 2/4."; exit 1 ;;
        esac
        if ! command -v revalidate >/dev/null; then
          cd "$GITHUB_ACTION_PATH"
          # The binary needs the C library of the system that built it.
          output "binary=revalidate-binary-$RUNNER_OS-$RUNNER_ARCH-$(find . /etc/os-release -follow -type f -exec cksum {} + 2>/dev/null | sort | checksum)"
          command -v go >/dev/null || output go=missing
        fi

    - if: steps.plan.outputs.go == 'missing'
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    - id: binary
      if: steps.plan.outputs.binary != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/revalidate-bin
        key: ${{ steps.plan.outputs.binary }}
    - if: steps.plan.outputs.binary != ''
      shell: sh
      # The job's settings for Go are meant for the project's code, and not for this build.
      run: |
        bin=$RUNNER_TEMP/revalidate-bin
        if [ ! -d "$bin" ] && ! GOBIN=$bin GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-buildvcs=false GOOS='' GOARCH='' CGO_ENABLED=1 \
          go -C "$GITHUB_ACTION_PATH" install ./cmd/revalidate; then
          echo "::error::revalidate could not be built, which takes Go 1.21 or later and a C compiler. Install those, or the package revalidate-cli with npm or pip, in an earlier step."
          exit 1
        fi
        echo "$bin" >> "$GITHUB_PATH"
    - if: steps.plan.outputs.binary != '' && steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/revalidate-bin
        key: ${{ steps.plan.outputs.binary }}

    # Only the first job of a fleet reads the cache, so all shards start from one store even if a newer entry appears.
    - if: steps.plan.outputs.receive == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.dir }}/store
        key: ${{ steps.plan.outputs.key }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.plan.outputs.key }}-
    - if: steps.plan.outputs.receive != ''
      uses: actions/download-artifact@v8
      with:
        pattern: ${{ steps.plan.outputs.receive }}
        path: ${{ steps.plan.outputs.dir }}/received
        merge-multiple: true

    - if: inputs.shard != 'start'
      shell: sh
      working-directory: ${{ inputs.working-directory }}
      env:
        BEFORE: ${{ github.event_name == 'push' && github.event.forced && github.event.before || '' }}
      # If one of these fails, the gate says what it lacks.
      run: |
        # In a container the checkout belongs to another user, and git refuses it.
        # Jobs that share a home folder may find its config locked for a moment.
        for _ in 1 2 3; do
          git rev-parse 2>/dev/null || git config --global --add safe.directory "$GITHUB_WORKSPACE" || sleep 1
        done
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --no-tags --unshallow origin '+refs/heads/*:refs/remotes/origin/*' "$(git rev-parse HEAD)" || true
        fi
        # No branch leads to the commit that a forced push replaced.
        if [ -n "$BEFORE" ]; then
          git fetch --quiet --no-tags origin "$BEFORE" || true
        fi
        git submodule --quiet foreach --recursive 'git rev-parse --is-shallow-repository | grep -q false || git fetch --quiet --no-tags --unshallow' || true
    - if: inputs.shard != 'start'
      shell: sh
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SHARD: ${{ inputs.shard }}
        REVALIDATE_CACHE: ${{ steps.plan.outputs.dir }}/store
      run: |
        received=${REVALIDATE_CACHE%/*}/received
        if [ -d "$received/start" ]; then mv "$received/start" "$REVALIDATE_CACHE"; fi
        set -- "$received"/*
        if [ -d "$1" ]; then revalidate cache merge "$@"; fi
        case $INPUT_SHARD in
          '') set -- ;;
          merge) set -- --require-receipts ;;
          *) set -- --shard "$INPUT_SHARD" ;;
        esac
        set -f
        # shellcheck disable=SC2086
        set -- "$@" $INPUT_ARGS
        # A check depends on every variable that it inherits, and these differ between jobs.
        unset INPUT_ARGS INPUT_SHARD INPUT_MATRIX
        revalidate gate "$@"

    - id: pack
      if: always() && steps.plan.outcome == 'success'
      shell: sh
      env:
        DIR: ${{ steps.plan.outputs.dir }}
        SEND: ${{ steps.plan.outputs.send }}
      run: |
        # Others can read caches and artifacts, and with the salt could guess a short secret.
        rm -f "$DIR/store/salt"
        if [ -d "$DIR/store" ]; then
          if [ -n "$SEND" ]; then
            mkdir "$DIR/send"
            mv "$DIR/store" "$DIR/send/$SEND"
            echo to=artifact >> "$GITHUB_OUTPUT"
          else
            echo to=cache >> "$GITHUB_OUTPUT"
          fi
        fi
    - if: always() && steps.pack.outputs.to == 'artifact'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.plan.outputs.key }}-${{ steps.plan.outputs.send }}
        path: ${{ steps.plan.outputs.dir }}/send
        overwrite: true
        retention-days: 7
    - if: always() && steps.pack.outputs.to == 'cache'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.dir }}/store
        key: ${{ steps.plan.outputs.key }}-${{ github.run_id }}-${{ github.run_attempt }}
