# The local fleet. docs/internals/testing.md describes BIN, ADDON and OCM_BIN.

SANDBOX := $(TOOLS)/sandbox
ADDON ?= on

# ISOLATE prefixes any command that starts a fleet. OCM's webhook servers listen on every interface,
# so with OCM_BIN that command gets a network namespace with only loopback, where nothing can be downloaded.
ifdef OCM_BIN
override OCM_BIN := $(abspath $(OCM_BIN))
export OCM_BIN
endif
ifdef OLD_OCM_BIN
override OLD_OCM_BIN := $(abspath $(OLD_OCM_BIN))
export OLD_OCM_BIN
endif
ifneq ($(OCM_BIN)$(OLD_OCM_BIN),)
ISOLATE := go run ./test/sandbox/cmd/sandbox isolate --
endif

.PHONY: sandbox
sandbox:
	@echo "==> Building the sandbox"
	@go build -o '$(SANDBOX)' ./test/sandbox/cmd/sandbox

.PHONY: up
up: $(if $(BIN),,build) sandbox ## Start a local fleet, with kubeconfigs in .sandbox/ (BIN=dir, ADDON=off, OCM_BIN=dir)
	@'$(SANDBOX)' up --bin='$(BIN)' --addon='$(ADDON)'

# A fleet can be stopped even while the tree does not compile.
.PHONY: down
down: $(if $(wildcard $(SANDBOX)),,sandbox) ## Stop the local fleet
	@'$(SANDBOX)' down

.PHONY: demo
demo: $(if $(BIN),,build) sandbox ## Show a ClusterPermission, a Tenant and a request for access on a temporary fleet
	@$(ISOLATE) '$(SANDBOX)' demo --bin='$(BIN)'
