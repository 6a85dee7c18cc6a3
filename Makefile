PROGRAMS ?= ...
PREFIX ?= /usr/local
PLATFORMS ?= linux-amd64 linux-arm64 darwin-arm64
DIST ?= dist

GOBUILD = env CGO_ENABLED=0 go build

.PHONY: build test lint demo bench soak govulncheck install dist clean

build:
	$(GOBUILD) -o bin/ $(addprefix ./cmd/,$(PROGRAMS:bobr-cache=bobr-cache...))
	@test -L bin/bobr || ln -s ../scripts/bobr bin/bobr

test: build
	BOBR_TEST_BIN='$(CURDIR)/bin' go test -count=1 -timeout 60m $(TESTFLAGS) ./...

# Every fault point, not a seeded sample.
soak:
	BOBR_SOAK=1 $(MAKE) test TESTFLAGS='-timeout 0 $(TESTFLAGS)'

# The linter's cache holds paths, so one shared with another checkout reports that checkout's files.
lint:
	GOLANGCI_LINT_CACHE='$(CURDIR)/bin/.lint' golangci-lint run ./...
	go vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet ./cmd/... ./lib/...
	go build -o /dev/null ./scripts/dev/bench/testdata/floor
	shellcheck .ci/run scripts/bobr $$(find scripts examples -name '*.sh')

govulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 $(VULNFLAGS) ./...

demo: build
	@examples/demo/demo.sh

bench: build
	go run ./scripts/dev/bench $(BENCHFLAGS)

install: build
	scripts/dev/install.sh bin '$(DESTDIR)$(PREFIX)'

dist: build
	scripts/dev/dist.sh '$(DIST)' $(PLATFORMS) -- $(GOBUILD) -trimpath -buildvcs=auto -ldflags='-s -w'

clean:
	rm -rf bin dist
