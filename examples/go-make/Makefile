# An ordinary Go build with two programs. Go's own cache lasts between builds and enters
# no key. It can spare Go from reading a file, so the sources and the installation are declared.
BOBR_MK ?= ../../scripts/bobr.mk
include $(BOBR_MK)

BOBR_FLAGS := --tool "$(shell go env GOROOT)" --cache-dir GOCACHE --env CGO_ENABLED=0
SHARED = go.mod $(wildcard greeting/*.go)

.PHONY: all clean
all: bin/hello bin/goodbye

bin/%: cmd/%/main.go $(SHARED)
	$(BOBR) go build -trimpath -buildvcs=false -o $@ ./cmd/$*

clean:
	rm -rf bin
