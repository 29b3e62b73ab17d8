name: download-artifact
description: Copies the content of each artifact in $SERVICE/artifacts that matches into one folder.
inputs: {pattern: {}, path: {}, merge-multiple: {}}
runs:
  using: composite
  steps:
    - shell: sh
      run: |
        test '${{ inputs.merge-multiple }}' = true
        for artifact in "$SERVICE"/artifacts/${{ inputs.pattern }}; do
          if [ -d "$artifact" ]; then
            mkdir -p '${{ inputs.path }}'
            cp -R "$artifact/." '${{ inputs.path }}'
          fi
        done
