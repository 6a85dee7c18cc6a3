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
        - pattern: ^(os|unix|syscall)\.Rename.*$
          msg: only lib/durable renames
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
        # Each layer of docs/architecture.md may import only itself and the layers below it.
        formats-do-no-io:
          list-mode: lax
          files:
            - "**/lib/builds/{object,fstree,glob,recipe,repo/address,repo/repoformat}/*.go"
            - "**/lib/cases/{dataset,input/feed,datasetformat,run/planformat,run/profile,run/result,stats}/*.go"
            - "**/lib/{blob/ref,objstore/objkey,canon,fault}/*.go"
            - "!$test"
          allow: [
            bobr/lib/builds/object$, bobr/lib/builds/fstree$, bobr/lib/builds/glob$, bobr/lib/builds/repo/address$,
            bobr/lib/cases/dataset$, bobr/lib/cases/input/feed$, bobr/lib/cases/datasetformat$, bobr/lib/cases/run/profile$,
            bobr/lib/blob/ref$, bobr/lib/objstore/objkey$, bobr/lib/canon$, bobr/lib/fault$, bobr/lib/observe$, bobr/lib/parallel$,
            net/url$, net/netip$,
          ]
          deny:
            - {pkg: bobr/, desc: formats import only formats}
            - {pkg: os, desc: formats do no I/O}
            - {pkg: net, desc: formats do no I/O}
            - {pkg: golang.org/x/sys, desc: formats do no I/O}
        plumbing-knows-no-state:
          list-mode: lax
          files:
            - "**/lib/builds/{disk,object/ondisk,idmap,space,statcache}/*.go"
            - "**/lib/cases/{scratch,dataset/pipeline}/*.go"
            - "!$test"
          allow: [
            bobr/lib/builds/object$, bobr/lib/builds/object/ondisk$, bobr/lib/builds/disk$,
            bobr/lib/cases/dataset$, bobr/lib/cases/input/feed$, bobr/lib/cases/scratch$,
          ]
          deny:
            - {pkg: bobr/lib/builds, desc: plumbing lies below the store}
            - {pkg: bobr/lib/cases, desc: plumbing lies below the catalog}
        state-knows-no-workflow:
          list-mode: lax
          files:
            - "**/lib/builds/{store,runlog,cache/storage}/*.go"
            - "**/lib/cases/{catalog,run/journal}/*.go"
            - "!$test"
          allow: [
            bobr/lib/builds/object$, bobr/lib/builds/object/ondisk$, bobr/lib/builds/fstree$, bobr/lib/builds/recipe$, bobr/lib/builds/disk$, bobr/lib/builds/idmap$, bobr/lib/builds/store$,
            bobr/lib/cases/dataset$, bobr/lib/cases/datasetformat$, bobr/lib/cases/run/planformat$, bobr/lib/cases/run/profile$, bobr/lib/cases/run/result$,
          ]
          deny:
            - {pkg: bobr/lib/builds, desc: state lies below the work}
            - {pkg: bobr/lib/cases, desc: state lies below the work}
            - {pkg: bobr/lib/objstore, desc: no transaction spans object I/O}
            - {pkg: bobr/lib/blob$, desc: no transaction spans object I/O}
        the-tracer-knows-no-policy:
          files: ["**/lib/builds/trace/*.go", "!$test"]
          deny:
            - {pkg: bobr/lib/builds/cache, desc: the tracer only records}
            - {pkg: bobr/lib/builds/store, desc: the tracer only records}
        a-hit-links-little:
          files: ["**/lib/builds/{cache,cache/storage,trace,store,statcache}/*.go", "**/cmd/bobr-cache/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: every cache hit would pay for its start-up}
            - {pkg: bobr/lib/network, desc: every cache hit would pay for its start-up}
            - {pkg: bobr/lib/canon, desc: every cache hit would pay for its start-up}
            - {pkg: bobr/lib/tool, desc: every cache hit would pay for its start-up}
            - {pkg: bobr/lib/builds/provider, desc: every cache hit would pay for its start-up}
            - {pkg: bobr/lib/builds/repo, desc: every cache hit would pay for its start-up}
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)$'
      - linters: [forbidigo]
        path: '^(scripts/|examples/)|_test\.go$'
      - linters: [forbidigo]
        path: ^lib/tool/
        text: prints and exits
      - linters: [forbidigo]
        path: ^lib/durable/
        text: renames
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
