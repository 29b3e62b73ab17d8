name: upload-artifact
description: Saves a folder in $SERVICE/artifacts. It loses the one whose name ends as $SERVICE/lose says.
inputs: {name: {}, path: {}, overwrite: {}, retention-days: {}}
runs:
  using: composite
  steps:
    - shell: sh
      run: |
        case '${{ inputs.name }}' in *-"$(cat "$SERVICE/lose")") exit ;; esac
        mkdir "$SERVICE/artifacts/${{ inputs.name }}"
        cp -R '${{ inputs.path }}'/* "$SERVICE/artifacts/${{ inputs.name }}"
