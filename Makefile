# Programs that the targets need are installed into .tools by scripts/tool.

REDIS_VERSION   := 8.8.0
VALKEY_VERSION  := 9.1.0
KVROCKS_VERSION := 2.14.0
LINT_VERSION    := 2.12.2
MATRIX          ?= redis-server=6.2.6 redis-server=7.2 redis-server=$(REDIS_VERSION) valkey-server=$(VALKEY_VERSION)
PLATFORMS       ?= darwin/arm64 windows/amd64 linux/386
FUZZTIME        ?= 10s
SOAK            ?= 10m
GOTEST          := go test -race -count=1 -vet=off

# Shell prefixes that export a program's path, keeping one that is already set.
find_redis   = export REDIS_SERVER; REDIS_SERVER=$${REDIS_SERVER:-$$(scripts/tool redis-server=$(REDIS_VERSION) redis-server valkey-server)}
need_redis   = $(find_redis) || { echo "No Redis found: install redis-server or micromamba, or set REDIS_SERVER." >&2; exit 1; }
find_valkey  = export VALKEY_SERVER; VALKEY_SERVER=$${VALKEY_SERVER:-$$(scripts/tool valkey-server=$(VALKEY_VERSION) valkey-server)} \
	|| echo "No Valkey found, so its specs are skipped: install micromamba, or set VALKEY_SERVER." >&2
find_kvrocks = export KVROCKS_SERVER; KVROCKS_SERVER=$${KVROCKS_SERVER:-$$(scripts/tool kvrocks=$(KVROCKS_VERSION) kvrocks)} \
	|| echo "No Kvrocks found, so its specs are skipped: install micromamba, or set KVROCKS_SERVER." >&2

# The checks compile alike, so that they share one build. Without inlining, which
# copies each command into every client's wrapper, a Redis client compiles in a third
# of the time.
test test-matrix lint vet api api-snapshot: export GOFLAGS += -race -gcflags=all=-dwarf=false '-gcflags=github.com/...=-dwarf=false -l'

# Allocations are counted as in a user's program: with inlining, and without the race detector.
ALLOCS := go test -race=false -gcflags=all=-dwarf=false -count=1 -vet=off ./internal/e2e/client

.PHONY: help demo test test-matrix test-install allocs allocs-build api api-snapshot cross lint vet generate bench drill soak fuzz

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

demo: ## Run a short tour of the client
	@[ -n "$$REDIS_URL" ] || { $(find_redis); }; cd example && go run ./demo

# The official Redis 8 image has its modules here.
test: export REDIS_MODULES ?= $(subst .so /,.so:/,$(wildcard /usr/local/lib/redis/modules/*.so))
test: ## Test every module with the race detector; ARGS go to go test
	@$(need_redis); $(find_valkey); $(find_kvrocks); scripts/each-module $(GOTEST) ./... $(ARGS)

test-matrix: ## Test the root module on each server in MATRIX
	@$(find_valkey); $(find_kvrocks); scripts/matrix "$(MATRIX)" $(GOTEST) ./... $(ARGS)

test-install: ## Install the committed modules as a user would, and run programs on them
	@$(need_redis); scripts/test-install

allocs: ## Run the specs that count allocations, and fail if there are none
	@$(need_redis); $(ALLOCS) -ginkgo.label-filter allocs -ginkgo.fail-on-empty $(ARGS)

# Compiles those specs and runs none, which CI does while it waits for the other suites.
allocs-build:
	@$(ALLOCS) -c -o /dev/null

api: ## Fail if the exported API is incompatible with the last release
	@scripts/api check

api-snapshot: ## Record the exported API, at a release
	@scripts/api snapshot

cross: ## Build the library for each of PLATFORMS
	@for platform in $(PLATFORMS); do \
		echo "== $$platform"; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build $$(go list ./... | grep -v /internal/) || exit; \
	done

lint: ## Run golangci-lint in every module
	@lint=$${GOLANGCI_LINT:-$$(scripts/tool golangci-lint=$(LINT_VERSION) golangci-lint)} \
		|| { echo "No linter found: install golangci-lint v2 or micromamba, or set GOLANGCI_LINT." >&2; exit 1; }; \
	scripts/each-module "$$lint" run --config "$(CURDIR)/.golangci.yml" $(ARGS)

vet: ## Run go vet in every module
	@scripts/each-module go vet ./...

generate: ## Rebuild the generated code
	@$(need_redis); scripts/each-module go generate ./...

bench: ## Compare with other clients; ARGS go to the program
	@$(need_redis); cd bench && go run . $(ARGS)

drill: ## Take a checked service through planned operations; ARGS go to the program
	@$(need_redis); cd bench && go run ./drill $(ARGS)

soak: ## Run mixed work and checked histories under random faults for SOAK
	@$(need_redis); $(GOTEST) ./internal/e2e/soak -v -timeout 0 -ginkgo.timeout 24h -soak $(SOAK) $(ARGS)

fuzz: ## Run each fuzz target for FUZZTIME
	@scripts/each-module "$(CURDIR)/scripts/fuzz" $(FUZZTIME)
