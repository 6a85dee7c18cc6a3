// Package site opens the catalog and the object storage that a command's flags and environment name.
package site

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// CatalogFlags are those of a verb that needs only the catalog, after its own.
// It takes --storage too, so that one set of flags serves every verb.
func CatalogFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, []cli.Flag{tool.CatalogFlag, tool.StorageFlag})
}

// Flags are those of a verb that reads or writes objects, after its own.
func Flags(own ...cli.Flag) []cli.Flag {
	defaults := blob.DefaultOptions(nil, "")
	return append(CatalogFlags(own...),
		&cli.IntFlag{Name: "concurrency", Usage: "transfer up to `N` objects at once, 1 to 256",
			DefaultText: fmt.Sprintf("%d; %d when writing to a directory", defaults.Concurrency, dirWriters)},
		&cli.IntFlag{Name: "requests", Value: defaults.Requests, Usage: "spend at most `N` requests on one object, up to 32"},
	)
}

// dirWriters is the default concurrency of writes to directories. Those in flight
// share a flush, so more of them mean fewer flushes, and there is no server to spare.
const dirWriters = 128

// Access is what a verb does to object storage.
type Access bool

// A Reader needs only permission to read, and uses an owner's read endpoint.
const (
	Reader Access = false
	Writer Access = true
)

// Site is an open catalog with the owners of its objects.
type Site struct {
	Catalog *catalog.Catalog
	Storage *blob.Storage // nil for a verb that touches no object
}

// Open opens both for a verb that has Flags. An embedded catalog that does not exist stays absent, and is empty.
func Open(call *tool.Call, access Access) (*Site, error) {
	storage, err := OpenStorage(call, access)
	if err != nil {
		return nil, err
	}
	opened, err := OpenCatalog(call, catalog.Existing)
	if err != nil {
		storage.Close()
		return nil, err
	}
	return &Site{opened, storage}, nil
}

// Close ends the connections. Everything is committed by then, so it has no error to report.
func (s *Site) Close() {
	_ = s.Catalog.Close()
	if s.Storage != nil {
		s.Storage.Close()
	}
}

// OpenCatalog opens the catalog alone.
func OpenCatalog(call *tool.Call, mode catalog.Mode) (*catalog.Catalog, error) {
	location, err := call.CatalogLocation()
	if err != nil {
		return nil, err
	}
	name, err := userName()
	if err != nil {
		return nil, err
	}
	c, err := catalog.Open(call.Ctx, location, mode)
	if err == nil {
		c.User = &name
	}
	return c, err
}

const maxUserBytes = 256

// userName is who the catalog records. It leaves the host out, since one person works on many.
func userName() (string, error) {
	name := os.Getenv("BOBR_USER")
	if len(name) > maxUserBytes || !utf8.ValidString(name) {
		return "", fault.Invalid.Errorf("BOBR_USER must be at most %d bytes of UTF-8", maxUserBytes)
	}
	if name != "" {
		return name, nil
	}
	if account, err := user.Current(); err == nil {
		return strings.ToValidUTF8(account.Username, "?"), nil
	}
	return fmt.Sprint("uid ", os.Getuid()), nil
}

// OpenStorage reads the owner files alone. It touches no bucket or directory.
func OpenStorage(call *tool.Call, access Access) (*blob.Storage, error) {
	options := blob.DefaultOptions(call.StoragePaths(), "")
	if len(options.Files) == 0 {
		home, err := tool.Home()
		if err != nil {
			return nil, err
		}
		options.DefaultDir = filepath.Join(home, "blobs")
	}
	options.ReadOnly = access == Reader
	if call.IsSet("concurrency") {
		options.Concurrency = call.Int("concurrency")
	} else if access == Writer {
		options.DirConcurrency = dirWriters
	}
	if call.IsSet("requests") {
		options.Requests = call.Int("requests")
	}
	return blob.Open(options)
}

// RefuseDefaultStorage returns an error if the catalog is on a server and no storage is named:
// other machines would see what is published, and could not read it.
func RefuseDefaultStorage(call *tool.Call) error {
	location, err := call.CatalogLocation()
	if err != nil || !catalog.IsServer(location) || len(call.StoragePaths()) > 0 {
		return err
	}
	return fault.Invalid.Errorf("the catalog is on PostgreSQL but no storage is named, so the objects would be on this machine alone").
		WithHint(`set BOBR_STORAGE or --storage to an owner file; for the home's own directory it holds `+
			`provider = "dir", alias = %q and the path of <home>/blobs`, blob.DefaultAlias)
}
