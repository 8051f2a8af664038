GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
ACTIONLINT ?= go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=$(VERSION)"
BENCH = go test -p 1 -timeout 0 -run '^$$' -bench '$(or $(ONLY),.)'
NODE_TOOLS = cmd/countersign/tests/e2e/testdata/node
HOSTS = cmd/countersign/tests/hosts

.PHONY: help build test hosts faults bench race lint node-tools example-tools fixtures release

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-14s %s\n", $$1, $$2}' Makefile

build: ## Build bin/countersign
	$(BUILD) -o bin/countersign ./cmd/countersign

test: ## Run every test; those that need a missing program are skipped, and named
	@log=$$(mktemp) && { COUNTERSIGN_TEST_SKIPS=$$log go test -count=1 -timeout 30m ./...; status=$$?; \
		sort $$log | uniq -c | sed -E 's/^ *([0-9]+) /Skipped \1 tests: /'; rm -f $$log; exit $$status; }

hosts: ## Install Claude Code, Codex and Gemini CLI from npm, and run them under the hook (Linux, with bubblewrap, socat and tmux)
	cd $(HOSTS)/testdata && npm ci --ignore-scripts --no-audit --no-fund
	go test -count=1 -timeout 30m -v -tags hosts ./$(HOSTS)

faults: ## Run the long fault run: KILLS (200) kills on each database, from SEED (1)
	go test -count=1 -timeout 0 -v -run '^TestFaultRun$$' ./cmd/countersign/tests/faults -kills $(or $(KILLS),200) -seed $(or $(SEED),1)

bench: ## Measure speed beside each baseline, on an idle machine; ONLY=Cycles picks benchmarks by name
	$(BENCH) -benchtime 1x ./cmd/countersign/tests/bench
	$(BENCH) -benchtime 3s ./cmd/countersign/tests/e2e ./adapters/gate ./review/policy

race: ## Run the packages' own tests under the race detector
	go test -race -timeout 30m $$(go list ./... | grep -v -e /e2e -e /examples -e /faults -e /bench)

lint: ## Run go vet, golangci-lint, and actionlint on the recipe for GitHub Actions
	go vet -tags hosts ./...
	$(GOLANGCI_LINT) run
	$(ACTIONLINT) -shellcheck= -pyflakes= docs/examples/github-actions.yml

node-tools: ## Install the Node packages that the end-to-end tests run
	cd $(NODE_TOOLS) && npm ci --ignore-scripts --no-audit --no-fund

example-tools: ## Install the Node, the Python and the packages that the tests of examples/ run (needs micromamba)
	@command -v micromamba >/dev/null || { echo 'The tests of examples/ need micromamba: put it on the PATH, and run this again.' >&2; exit 1; }
	rm -rf examples/.tools && micromamba create --quiet --yes --prefix "$(CURDIR)/examples/.tools" --file examples/environment.yml
	cd examples && PATH="$(CURDIR)/examples/.tools/bin:$$PATH" npm ci --ignore-scripts --no-audit --no-fund

fixtures: ## Write the databases and backup that later releases must open (RELEASE=NAME; needs pg_dump)
	go test -count=1 ./review -run Fixtures -write-fixtures $(or $(RELEASE),$(error Name the release, as in RELEASE=v0.3))

release: ## Build an archive for each of PLATFORMS in dist/
	@set -e; rm -rf dist; for platform in $(PLATFORMS); do \
		name=countersign-$(VERSION)-$${platform%/*}-$${platform#*/}; mkdir -p dist/$$name; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o dist/$$name/countersign ./cmd/countersign; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} .ci/notices > dist/$$name/THIRD-PARTY-NOTICES; \
		cp -R README.md CHANGELOG.md LICENSE config.example.env docs dist/$$name; \
		tar -cf - --exclude node_modules --exclude .tools --exclude __pycache__ examples | tar -C dist/$$name -xf -; \
		tar -C dist -czf dist/$$name.tar.gz $$name; rm -r dist/$$name; echo dist/$$name.tar.gz; \
	done; cd dist && shasum -a 256 *.tar.gz > SHA256SUMS
