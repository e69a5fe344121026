SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.1.0-dev)
LDFLAGS := -X github.com/fleetward/fleetward/internal/version.stamped=$(VERSION)
TOOLS := $(CURDIR)/.tools

# The compiler, the linker and the linters are quicker if they collect less garbage. Tests must not inherit this.
ROOMY := GOGC=400 GOMEMLIMIT=4GiB
# The race detector compiles every dependency once more. Its reports need no debugger's tables, so it skips them.
RACE_FLAGS := -race -gcflags=all=-dwarf=false

.PHONY: help
help: ## List these targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F':.*## ' '{printf "  %-17s %s\n", $$1, $$2}'

.PHONY: build
build: ## Build hub, agent and the kubectl plugin into bin/ (RACE=1: hub and agent with the race detector)
	@echo "==> Building hub, agent and the kubectl plugin (a first build takes a few minutes)"
	@$(ROOMY) go build -ldflags '$(LDFLAGS)' -o bin/ $(if $(RACE),./cmd/kubectl-fleetward,./cmd/...)
	@$(if $(RACE),$(ROOMY) go build $(RACE_FLAGS) -ldflags '$(LDFLAGS)' -o bin/ ./cmd/hub ./cmd/agent)

include $(wildcard hack/make/*.mk)
