version: "2"
run:
  timeout: 20m
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, nolintlint, revive, rowserrcheck, unconvert, usetesting, wastedassign]
  settings:
    misspell:
      locale: ""
      ignore-rules: [hardlinked]
    revive:
      rules:
        - name: package-comments
        - name: exported
          arguments: [disableStutteringCheck]
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
          arguments: [[], [], [{skipPackageNameChecks: true, skip-package-name-collision-with-go-std: true}]]
    errcheck:
      # Closing what was only read cannot lose data; lib/durable checks the Close of what it writes.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|os\.Exit|log\.(Print|Fatal).*)$
          msg: only lib/tool prints and exits
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        builds-know-no-cases:
          files: ["**/lib/build/**"]
          deny: [{pkg: bobr/lib/cases, desc: the two halves meet only in pipes}]
        cases-know-no-builds:
          files: ["**/lib/cases/**"]
          deny: [{pkg: bobr/lib/build, desc: the two halves meet only in pipes}]
        libraries-know-no-commands:
          files: ["**/lib/**", "!**/lib/tool/**", "!$test"]
          deny: [{pkg: bobr/lib/tool, desc: libraries report through lib/observe}]
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)$'
      - linters: [forbidigo]
        path: '^(lib/tool/|scripts/|examples/)|_test\.go$'
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
