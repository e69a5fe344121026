version: "2"
run:
  timeout: 15m
  build-tags: [integration]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - ginkgolinter
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # These are the import rules that docs/internals/architecture.md explains. Tests may import what they need.
    depguard:
      rules:
        agent:
          list-mode: lax
          files: ["**/internal/agent/**", "**/cmd/agent/**", "!$test"]
          allow: [github.com/fleetward/fleetward/pkg/showback]
          deny:
            - {pkg: github.com/fleetward/fleetward/pkg, desc: "the agent knows the hub only through internal/shared and the format of usage"}
            - {pkg: github.com/fleetward/fleetward/internal/hub, desc: "the agent must not link the hub's code"}
            - {pkg: helm.sh/helm, desc: "only the hub renders charts"}
        applier:
          list-mode: lax
          files: ["**/internal/agent/apply/**", "!$test"]
          deny:
            - {pkg: github.com/fleetward/fleetward/internal/shared/schedule, desc: "schedules belong to internal/agent/hibernate"}
            - {pkg: github.com/robfig/cron, desc: "schedules belong to internal/agent/hibernate"}
        hub:
          list-mode: lax
          files: ["**/internal/hub/**", "**/cmd/hub/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/fleetward/fleetward/internal/agent, desc: "the hub must not link the agent's code"}
            - {pkg: github.com/fleetward/fleetward/internal/cli, desc: "the plugin uses the hub's code, and never the reverse"}
            - {pkg: github.com/fleetward/fleetward/internal/fleet, desc: "the plugin uses the hub's code, and never the reverse"}
        delivery:
          list-mode: lax
          files: ["**/pkg/work/**", "!$test"]
          deny:
            - {pkg: github.com/fleetward/fleetward/pkg, desc: "delivery serves every kind of source, and imports none"}
        render:
          list-mode: lax
          files: ["**/pkg/tenant/render/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: "rendering has no client"}
            - {pkg: sigs.k8s.io/controller-runtime, desc: "rendering has no client"}
            - {pkg: k8s.io/utils/clock, desc: "rendering has no clock"}
            - {pkg: github.com/fleetward/fleetward/internal/hub/chart/, desc: "rendering only reads the results of charts"}
        fleet:
          list-mode: lax
          files: ["**/internal/fleet/**", "!$test"]
          deny:
            - {pkg: github.com/fleetward/fleetward/internal/cli, desc: "queries know nothing of files, flags or terminals"}
            - {pkg: github.com/fleetward/fleetward/internal/agent, desc: "queries read only the hub"}
        shared:
          list-mode: lax
          files: ["**/internal/shared/**", "!$test"]
          allow: [github.com/fleetward/fleetward/internal/shared, github.com/fleetward/fleetward/internal/version]
          deny:
            - {pkg: github.com/fleetward/fleetward/internal, desc: "what hub and agent share depends on neither"}
            - {pkg: github.com/fleetward/fleetward/pkg, desc: "what hub and agent share depends on neither"}
    lll:
      line-length: 140
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [revive]
        text: dot-imports
      # Tables of test cases, and the markers that controller-gen reads, are clearer unwrapped.
      - path: (_test\.go$|^test/)
        linters: [lll]
      - source: \+kubebuilder
        linters: [lll]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/fleetward/fleetward]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
