# Packaging: the chart's generated parts, release artifacts and the image.

HELM ?= $$(go run ./test/sandbox/cmd/sandbox tool helm)
CONTAINER_TOOL ?= docker
IMAGE_REPOSITORY ?= fleetward/fleetward
IMAGE = $(IMAGE_REPOSITORY):$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64

CHART := manifests/chart
# OwnershipRecords belong on managed clusters, and their CRD travels with the agent.
HUB_CRDS = $(filter-out %_ownershiprecords.yaml,$(wildcard manifests/crds/*.yaml))

.PHONY: manifests
manifests: ## Copy the hub's CRDs into the chart and render manifests/install.yaml
	@rm -f $(CHART)/files/*.yaml
	@cp $(HUB_CRDS) $(CHART)/files/
	@HELM="$(HELM)" hack/render-install.sh $(CHART) manifests/install.yaml

.PHONY: dist
dist: ## Build binaries for PLATFORMS, the chart, install.yaml and checksums into dist/
	@HELM="$(HELM)" VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' PLATFORMS='$(PLATFORMS)' \
		IMAGE_REPOSITORY='$(IMAGE_REPOSITORY)' hack/dist.sh

.PHONY: image
image: ## Build the image of hub and agent
	$(CONTAINER_TOOL) build --build-arg VERSION='$(VERSION)' --tag '$(IMAGE)' .
