version: "2"
run:
  build-tags: [interop]
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - { pattern: ^rapid\.Check$, msg: "use property.Check, which is seeded" }
    misspell:
      ignore-rules: [mosquitto]
    staticcheck:
      # Naming an embedded field, as in write.Address.String(), often says more than leaving it out.
      checks: [all, -QF1008, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
