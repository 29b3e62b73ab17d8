name: save
description: Saves a folder in $SERVICE/caches, and fails if the key is taken.
inputs: {path: {}, key: {}}
runs:
  using: composite
  steps:
    - shell: sh
      run: |
        mkdir "$SERVICE/caches/${{ inputs.key }}"
        cp -R '${{ inputs.path }}/.' "$SERVICE/caches/${{ inputs.key }}"
