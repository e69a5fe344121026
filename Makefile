SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.1.0-dev)
LDFLAGS := -X github.com/fleetward/fleetward/internal/version.stamped=$(VERSION)
TOOLS := $(CURDIR)/.tools

.PHONY: help
help: ## List these targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F':.*## ' '{printf "  %-10s %s\n", $$1, $$2}'

.PHONY: build
build: ## Build hub, agent and the kubectl plugin into bin/ (RACE=1: hub and agent with the race detector)
	@echo "==> Building hub, agent and the kubectl plugin (a first build takes a few minutes)"
	@go build -ldflags '$(LDFLAGS)' -o bin/ $(if $(RACE),./cmd/kubectl-fleetward,./cmd/...)
	@$(if $(RACE),go build -race -ldflags '$(LDFLAGS)' -o bin/ ./cmd/hub ./cmd/agent)

include $(wildcard hack/make/*.mk)
