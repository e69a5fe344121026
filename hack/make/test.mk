# Tests, generated files and static checks.

# The compiler and the linters are quicker if they collect less garbage. Tests must not inherit this.
ROOMY := GOGC=400 GOMEMLIMIT=4GiB

$(TOOLS)/controller-gen $(TOOLS)/ginkgo $(TOOLS)/golangci-lint: hack/tools/go.mod hack/tools/go.sum
	@$(ROOMY) hack/install-tool.sh '$@'

.PHONY: generate
generate: $(TOOLS)/controller-gen ## Regenerate deep copies, CRDs and the manifests made from them
	@'$(TOOLS)/controller-gen' object crd paths=./api/... output:crd:dir=manifests/crds
	@$(MAKE) --no-print-directory manifests

.PHONY: test
test: test-unit test-e2e ## Run every test

# Two packages at a time, since some start API servers, and the longest first. Vetting is left to verify.
.PHONY: test-unit
test-unit: build ## Run all tests but the e2e suite
	@$(ISOLATE) go test -p 2 -count 1 -vet off ./test/soak $$(go list ./... | grep -vE '/test/(e2e|soak)$$')

# Each process starts a fleet of its own.
PROCS ?= $(if $(FOCUS)$(FLEETWARD_HUB_KUBECONFIG),1,3)

.PHONY: test-e2e
test-e2e: build $(TOOLS)/ginkgo ## Run the e2e suite on temporary fleets (FOCUS=regexp, PROCS=n, RACE=1, OCM_BIN=dir)
	@$(ISOLATE) '$(TOOLS)/ginkgo' --procs='$(PROCS)' --timeout=40m --vet=off -v $(if $(FOCUS),--silence-skips --focus="$$FOCUS") ./test/e2e

# A shared cache replays findings under another checkout's paths, where no nolint can be read.
export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache

GENERATED = find api manifests -type f -exec cksum {} + | sort

.PHONY: verify
verify: $(TOOLS)/golangci-lint ## Check types, lint, and that generated files are current
	$(ROOMY) go build ./...
	$(ROOMY) go vet ./...
	go mod tidy -diff
	@$(ROOMY) '$(TOOLS)/golangci-lint' run ./...
	@before=$$($(GENERATED)); $(MAKE) --no-print-directory generate; \
		diff <(echo "$$before") <($(GENERATED)) || { echo "Generated files were out of date; commit the result of make generate." >&2; exit 1; }
