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
      ignore-rules: [hardlinked, substituters]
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
          files: ["**/lib/builds/**"]
          deny: [{pkg: bobr/lib/cases, desc: the two halves meet only in pipes}]
        cases-know-no-builds:
          files: ["**/lib/cases/**"]
          deny: [{pkg: bobr/lib/builds, desc: the two halves meet only in pipes}]
        libraries-know-no-commands:
          files: ["**/lib/**", "!**/lib/tool/**", "!$test"]
          deny: [{pkg: bobr/lib/tool, desc: libraries report through lib/observe}]
        the-foundation-knows-neither-half:
          files: ["**/lib/**", "!**/lib/builds/**", "!**/lib/cases/**"]
          deny:
            - {pkg: bobr/lib/builds, desc: shared packages lie below both halves}
            - {pkg: bobr/lib/cases, desc: shared packages lie below both halves}
        one-s3-client:
          files: ["$all", "!**/lib/objstore/s3/**", "!$test"]
          deny: [{pkg: github.com/aws, desc: SDK types stay inside lib/objstore/s3}]
        one-model-client:
          files: ["$all", "!**/lib/cases/model/**"]
          deny: [{pkg: github.com/openai, desc: SDK types stay inside lib/cases/model}]
        one-place-for-sql:
          files: ["$all", "!**/lib/cases/catalog/**", "!**/lib/cases/casetest/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: SQL stays inside lib/cases/catalog}
            - {pkg: github.com/jackc, desc: SQL stays inside lib/cases/catalog}
            - {pkg: modernc.org, desc: SQL stays inside lib/cases/catalog}
        formats-know-no-storage:
          files:
            - "**/lib/builds/{object,fstree,glob,recipe,repo/repoformat}/*.go"
            - "**/lib/cases/{dataset,input/feed,datasetformat,run/planformat,run/profile,run/result}/*.go"
            - "!$test"
          deny:
            - {pkg: bobr/lib/builds/store, desc: formats lie below the store}
            - {pkg: bobr/lib/builds/builder, desc: configs and keys are apart from execution}
            - {pkg: bobr/lib/cases/catalog, desc: formats lie below the catalog}
            - {pkg: bobr/lib/objstore, desc: formats do no I/O}
            - {pkg: bobr/lib/network, desc: formats do no I/O}
            - {pkg: bobr/lib/cases/input$, desc: formats do no I/O}
        state-knows-no-workflow:
          files: ["**/lib/builds/store/*.go", "**/lib/cases/catalog/*.go", "!$test"]
          deny:
            - {pkg: bobr/lib/builds/recipe, desc: the store knows keys and not recipes}
            - {pkg: bobr/lib/builds/repo, desc: the store lies below repositories}
            - {pkg: bobr/lib/objstore, desc: no transaction spans object I/O}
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
