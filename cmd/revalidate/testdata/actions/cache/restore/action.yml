name: restore
description: Restores the entry in $SERVICE/caches that has the key, or else the newest that starts with restore-keys.
inputs: {path: {}, key: {}, restore-keys: {}}
outputs:
  cache-hit: {value: "${{ steps.restore.outputs.hit }}"}
runs:
  using: composite
  steps:
    - id: restore
      shell: sh
      run: |
        cd "$SERVICE/caches"
        entry='${{ inputs.key }}'
        if [ -d "$entry" ]; then
          echo hit=true >> "$GITHUB_OUTPUT"
        else
          entry=$(ls -dt '${{ inputs.restore-keys || inputs.key }}'* 2>/dev/null | head -1)
        fi
        if [ -n "$entry" ]; then
          mkdir -p '${{ inputs.path }}'
          cp -R "$entry/." '${{ inputs.path }}'
        fi
