# docs/testing.md describes the tiers. Narrow a run with, for example: make test PKG=./providers RUN=Apt
PKG ?= ./...
RUN ?= .
BENCH ?= .
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build dist test test-race test-slow test-genuine test-vm bench lint demo clean-testbed

build:
	CGO_ENABLED=0 go build -trimpath -o bin/gpuprov ./cmd/gpuprov

dist:
	rm -rf dist
	scripts/dist.sh dist $(TARGETS)

test:
	@scripts/test.sh node -run '$(RUN)' $(PKG)

test-race:
	go test -vet=off -race -short -run '$(RUN)' $(PKG)

test-slow:
	@scripts/test.sh slow -run '$(RUN)' $(PKG)

test-genuine:
	@scripts/test.sh genuine -run '$(RUN)' $(PKG)

test-vm:
	@scripts/test.sh vm -run '$(RUN)' $(PKG)

bench:
	@scripts/test.sh bench -run '^$$' -bench '$(BENCH)' $(PKG)

lint:
	@scripts/lint.sh $(PKG)

demo:
	@scripts/setup.sh node
	umask 022 && go run ./internal/testbed/cmd/demo

clean-testbed:
	cache=$${GPUPROV_TESTBED_CACHE:-/var/cache/gpuprov-testbed}; rm -rf -- "$$cache/built" "$$cache/debs" "$$cache/run"
