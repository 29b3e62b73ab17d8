name: setup-go
description: Puts the Go in $SERVICE/go on PATH.
inputs: {go-version: {}, cache: {}}
runs:
  using: composite
  steps:
    - shell: sh
      run: echo "$SERVICE/go/bin" >> "$GITHUB_PATH"
