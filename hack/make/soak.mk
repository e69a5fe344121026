# The model test, run long. docs/sandbox.md describes it.

SEED ?= random
ROUNDS ?= 50

.PHONY: soak
soak: build ## Make random edits under random faults, and check each round (SEED=n, ROUNDS=n)
	@$(ISOLATE) go test ./test/soak -count 1 -timeout 0 -v -seed='$(SEED)' -rounds='$(ROUNDS)'
