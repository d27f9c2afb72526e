# Needs Go and either Docker or micromamba. Everything else is installed into
# .tools on first use, at the versions below.

# terraform or tofu, for test, testacc and demo.
CLI ?= terraform
TERRAFORM_VERSION ?= 1.15.5
TOFU_VERSION ?= 1.11.5
GOLANGCI_LINT_VERSION ?= 2.16.0
GORELEASER_VERSION ?= 2.11.2
TFPLUGINDOCS_VERSION ?= 0.25.0

# For example: make test PKGS=./internal/provider TESTARGS='-run Guard -v'
PKGS ?= ./...
TESTARGS ?=
TIMEOUT ?= 20m

# The broker, read by internal/acctest/testbroker:
#   RABBITMQ_VERSION             its version; 4.2.5 unless set
#   RABBITMQ_TEST_BROKER         docker or conda; unless set, Docker if an engine answers
#   RABBITMQ_TEST_ENDPOINT       with RABBITMQ_TEST_AMQP_ENDPOINT, a broker of yours that
#                                tests may change; both are URLs with credentials

# What build and install call the provider.
VERSION ?= 0.1.0
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins

NAMESPACE := $(word 2,$(subst /, ,$(shell go list -m)))
PLATFORM := $(shell go env GOOS)_$(shell go env GOARCH)
BINARY := terraform-provider-rabbitmq
MIRROR := $(CURDIR)/.tools/mirror

# Each tool is a target that installs it.
terraform := .tools/terraform-$(TERRAFORM_VERSION)/bin/terraform
tofu := .tools/opentofu-$(TOFU_VERSION)/bin/tofu
golangci-lint := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
goreleaser := .tools/goreleaser-$(GORELEASER_VERSION)/bin/goreleaser
tfplugindocs := .tools/tfplugindocs-$(TFPLUGINDOCS_VERSION)/bin/tfplugindocs
withbroker := .tools/bin/withbroker

ifeq ($(strip $(CLI)),terraform)
cli := $(terraform)
else ifeq ($(strip $(CLI)),tofu)
cli := $(tofu)
export TF_ACC_PROVIDER_HOST := registry.opentofu.org
export TF_ACC_PROVIDER_NAMESPACE := hashicorp
else
$(error CLI is "$(CLI)": want terraform or tofu)
endif

# The CLI neither checks for updates nor reads the user's own configuration.
export CHECKPOINT_DISABLE := 1
export TF_CLI_CONFIG_FILE := /dev/null

# tfplugindocs downloads Terraform unless it finds one on PATH.
docs-tool = PATH="$(CURDIR)/$(dir $(terraform)):$$PATH" $(tfplugindocs)
generate-docs = $(docs-tool) generate --provider-name rabbitmq --rendered-provider-name RabbitMQ

# Copies the provider into the filesystem mirror $(1), for both CLIs.
define copy-to-mirror
@set -e; for host in registry.terraform.io registry.opentofu.org; do \
  dir="$(1)/$$host/$(NAMESPACE)/rabbitmq/$(VERSION)/$(PLATFORM)"; \
  mkdir -p "$$dir"; \
  install $(BINARY) "$$dir/$(BINARY)_v$(VERSION)"; \
done
endef

.PHONY: bench build mirror install test testacc test-faults test-cluster demo lint docs docs-check release-snapshot namespace
# Go and install-tool know best whether these are current.
.PHONY: $(withbroker) $(terraform) $(tofu) $(golangci-lint) $(goreleaser) $(tfplugindocs)

build:
	go build -ldflags "-X main.version=$(VERSION)" -o $(BINARY) .

# A mirror inside the checkout, for `init -plugin-dir`.
mirror: build
	@rm -rf "$(MIRROR)"
	$(call copy-to-mirror,$(MIRROR))

install: build
	$(call copy-to-mirror,$(PLUGIN_DIR))
	@echo "Installed $(NAMESPACE)/rabbitmq $(VERSION) into $(PLUGIN_DIR)."
	@echo "Where an earlier build was in use, remove its entry from .terraform.lock.hcl before init."

# Unit and acceptance tests. Packages take turns, because they share one broker.
test: $(cli) $(withbroker)
	TF_ACC=1 TF_ACC_TERRAFORM_PATH="$(CURDIR)/$(cli)" \
	  $(withbroker) go test -count 1 -p 1 -parallel 12 -timeout $(TIMEOUT) $(PKGS) $(TESTARGS)

# Only the packages whose tests use the broker.
broker-packages = $(shell go list -f '{{.ImportPath}} {{join .TestImports " "}} {{join .XTestImports " "}} ' ./... | grep '/internal/acctest ' | cut -d ' ' -f 1)
testacc: PKGS = $(or $(broker-packages),$(error no package's tests import internal/acctest))
testacc: test

# These start nodes of their own, so they need micromamba. test-faults also tries every fault at
# every request, where test lets the faults take turns.
test-faults: PKGS = ./internal/acctest/...
test-faults: TESTARGS += -tags faults
test-faults: test

test-cluster:
	go test -count 1 -parallel 12 -timeout $(TIMEOUT) -tags cluster -run TestCluster ./internal/acctest/faults $(TESTARGS)

# make bench CYRILGDN=/path/to/their/binary BENCH=Services/100-loopback ROUNDS=3
BENCH ?= .
ROUNDS ?= 1
bench: $(cli) $(withbroker)
	TF_ACC=1 TF_ACC_TERRAFORM_PATH="$(CURDIR)/$(cli)" CYRILGDN="$(abspath $(CYRILGDN))" \
	  $(withbroker) go test -tags bench -run '^$$' -bench '$(BENCH)' -benchtime $(ROUNDS)x -timeout 3h ./internal/acctest/bench

demo: mirror $(cli) $(withbroker)
	@go build -o .tools/bin/demo ./internal/acctest/demo
	@RABBITMQ_TEST_ENDPOINT= $(withbroker) .tools/bin/demo "$(CURDIR)/$(cli)" "$(MIRROR)" examples/demo/main.tf

lint: $(golangci-lint)
	$(golangci-lint) run $(PKGS)

docs: $(tfplugindocs) $(terraform)
	$(generate-docs)

docs-check: $(tfplugindocs) $(terraform)
	@rm -rf .tools/docs && cp -R docs .tools/docs
	$(generate-docs) --rendered-website-dir .tools/docs >/dev/null
	@diff -ru docs .tools/docs || { echo "docs/ is out of date: run make docs" >&2; exit 1; }
	$(docs-tool) validate --provider-name rabbitmq

# Builds every release file into dist/. It is signed if GPG_FINGERPRINT names a key.
release-snapshot: $(goreleaser)
	$(goreleaser) release --snapshot --clean $(if $(GPG_FINGERPRINT),,--skip sign)

# Moves the module path and the provider's source address: make namespace TO=acme
namespace:
	@printf '%s\n' "$(TO)" | grep -Eqx '[a-z0-9]+(-[a-z0-9]+)*' || \
	  { echo "usage: make namespace TO=name, with a GitHub account's name in lower case" >&2; exit 1; }
	git grep -Ilz '$(NAMESPACE)/' | xargs -0 perl -pi -e 's{\b$(NAMESPACE)/(?=(terraform-provider-)?rabbitmq)}{$(TO)/}g'
	git ls-files -z '*.go' | xargs -0 "$$(go env GOROOT)/bin/gofmt" -w

$(withbroker):
	@go build -o $@ ./internal/acctest/withbroker

$(terraform):
	@scripts/install-tool terraform $(TERRAFORM_VERSION) >/dev/null
$(tofu):
	@scripts/install-tool opentofu $(TOFU_VERSION) >/dev/null
$(golangci-lint):
	@scripts/install-tool golangci-lint $(GOLANGCI_LINT_VERSION) >/dev/null
$(goreleaser):
	@scripts/install-tool goreleaser $(GORELEASER_VERSION) >/dev/null
$(tfplugindocs):
	@scripts/install-tool tfplugindocs $(TFPLUGINDOCS_VERSION) >/dev/null
