# Tests, generated files and static checks.

$(TOOLS)/controller-gen $(TOOLS)/ginkgo $(TOOLS)/golangci-lint: hack/tools/go.mod hack/tools/go.sum
	@$(ROOMY) hack/install-tool.sh '$@'

.PHONY: generate
generate: $(TOOLS)/controller-gen ## Regenerate deep copies, CRDs, and the manifests and field tables made from them
	@'$(TOOLS)/controller-gen' object crd paths=./api/... output:crd:dir=manifests/crds
	@$(MAKE) --no-print-directory manifests
	@go run ./hack/fieldtables docs/reference

# Vetting is left to verify. Without atexit_sleep_ms, the race detector idles for a second after each package.
GO_TEST = env $(ROOMY) go test -count 1 -vet off -exec 'env -u GOGC -u GOMEMLIMIT GORACE=atexit_sleep_ms=0'

# The tiers in the middle spend much of their time waiting for servers, so they run side by side.
.PHONY: test
test: ## Run every tier of tests, the cheapest first
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory --jobs=2 --output-sync=target test-integration test-soak test-upgrade test-sandbox
	@$(MAKE) --no-print-directory test-e2e

# These packages start servers, and each belongs to a tier below.
SERVER_PACKAGES := /test/(e2e|integration|sandbox|soak|upgrade)$$
UNIT_PACKAGES = go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./... | grep -vE '$(SERVER_PACKAGES)'

.PHONY: test-unit
test-unit: ## Run the tests that need no server, under the race detector
	@echo "==> Running the unit tests (a first build with the race detector takes several minutes)"
	@$(GO_TEST) $(RACE_FLAGS) -short $$($(UNIT_PACKAGES))

# A test that needs both an API server and the insides of its package stays there, behind this build tag.
TAGGED_PACKAGES = grep -rlx --include='*_test.go' '//go:build integration' api cmd internal pkg | xargs dirname | sort -u | sed 's|^|./|'

# Each process starts an API server of its own.
INTEGRATION_PROCS ?= $(if $(RUN),1,2)

.PHONY: test-integration
test-integration: export FLEETWARD_TEST_PROCS = $(INTEGRATION_PROCS)
test-integration: ## Run the controllers against a real API server (RUN=regexp, INTEGRATION_PROCS=n)
	@echo "==> Running the integration tests"
	@$(ISOLATE) $(GO_TEST) -tags integration -timeout 40m -run "$${RUN:-}" ./test/integration $$($(TAGGED_PACKAGES))

.PHONY: test-sandbox
test-sandbox: ## Test the sandbox's own kubelet and stand-ins for OCM
	@$(ISOLATE) $(GO_TEST) -timeout 20m ./test/sandbox

# The race detector would make these too slow for the unit tier, which tries only their first seeds.
RANDOM_PACKAGES := ./internal/agent/quota ./pkg/tenant/render ./pkg/work

.PHONY: test-soak
test-soak: build ## Play a few rounds of the model test, and every seed of the random unit tests
	@$(ISOLATE) $(GO_TEST) -timeout 30m ./test/soak $(RANDOM_PACKAGES)

.PHONY: test-upgrade
test-upgrade: build ## Upgrade a fleet from each release that DEVELOPERS.md names (RUN=regexp, OLD_OCM_BIN=dir)
	@$(ISOLATE) $(GO_TEST) -timeout 30m -run "$${RUN:-}" ./test/upgrade

# Each process starts a fleet of its own.
PROCS ?= $(if $(FOCUS)$(FLEETWARD_HUB_KUBECONFIG),1,3)

.PHONY: test-e2e
test-e2e: build $(TOOLS)/ginkgo ## Run the e2e suite on temporary fleets (FOCUS=regexp, PROCS=n, RACE=1, OCM_BIN=dir)
	@$(ISOLATE) '$(TOOLS)/ginkgo' --procs='$(PROCS)' --timeout=40m --vet=off -v $(if $(FOCUS),--silence-skips --focus="$$FOCUS") ./test/e2e

# A shared cache replays findings under another checkout's paths, where no nolint can be read.
export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache

GENERATED = find api docs/reference manifests -type f -exec cksum {} + | sort

# The linter runs the analyzers of `go vet` too.
.PHONY: verify
verify: $(TOOLS)/golangci-lint ## Check types, lint, and that generated files are current
	$(ROOMY) go build ./...
	go mod tidy -diff
	@$(ROOMY) '$(TOOLS)/golangci-lint' run ./...
	@before=$$($(GENERATED)); $(MAKE) --no-print-directory generate; \
		diff <(echo "$$before") <($(GENERATED)) || { echo "Generated files were out of date; commit the result of make generate." >&2; exit 1; }
