version: "2"

run:
  build-tags: [aws]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # Imports point one way: edges, ops, store, table, domain, api.
      rules:
        api:
          files: ["**/api/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        domain:
          files: ["**/internal/domain/**", "!$test"]
          list-mode: lax
          allow: [github.com/threadroom/threadroom/internal/domain/address]
          deny:
            - {pkg: github.com/aws, desc: the rules know nothing of AWS}
            - {pkg: github.com/nyaruka/phonenumbers, desc: it slows every start; use the table that is generated from it}
            - {pkg: github.com/threadroom/threadroom/internal, desc: the rules are the lowest layer}
        table:
          files: ["**/internal/table/**", "!$test"]
          list-mode: lax
          allow: [github.com/threadroom/threadroom/internal/table, github.com/threadroom/threadroom/internal/awssdk]
          deny:
            - {pkg: github.com/threadroom/threadroom, desc: an engine knows nothing of rooms}
        store:
          files: ["**/internal/store/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/threadroom/threadroom/internal/domain
            - github.com/threadroom/threadroom/internal/table$
          deny:
            - {pkg: github.com/aws, desc: the store reaches DynamoDB through the table port}
            - {pkg: github.com/threadroom/threadroom/internal, desc: the store imports only the rules and the table port}
        ops:
          files: ["**/internal/ops/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/threadroom/threadroom/internal/domain
            - github.com/threadroom/threadroom/internal/store
            - github.com/threadroom/threadroom/internal/table$
          deny:
            - {pkg: github.com/aws, desc: operations reach AWS through their ports}
            - {pkg: github.com/threadroom/threadroom/internal, desc: operations import no edge and no engine}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
