version: "2"
run:
  tests: true
  timeout: 15m
linters:
  default: standard
  disable:
    - govet # .ci/run runs go vet itself
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
