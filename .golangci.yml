version: "2"
run:
  tests: true
  allow-parallel-runners: true
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, modernize, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
