package tool

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"bobr/lib/settings"
)

// The flags of the shared settings; a verb lists those that it uses.
var (
	StoreFlag     = &cli.StringFlag{Name: "store", Usage: "the build store `DIR` (default: $BOBR_STORE, then <home>/store)"}
	ProvidersFlag = &cli.StringFlag{Name: "providers", Usage: "`FILE` that lists other stores and repositories (default: $BOBR_PROVIDERS)"}
	StorageFlag   = &cli.StringSliceFlag{Name: "storage", Usage: "TOML `FILE` of an object storage owner (default: $BOBR_STORAGE, then the directory <home>/blobs)"}
	CatalogFlag   = &cli.StringFlag{Name: "catalog", Usage: "postgres:// `URL` or SQLite file (default: $BOBR_CATALOG, then <home>/catalog.db)"}
)

// Home returns the absolute directory that holds the default store, blobs and catalog. It may not exist yet.
func Home() (string, error) { return settings.Home() }

func inHome(name string) (string, error) {
	home, err := Home()
	return filepath.Join(home, name), err
}

// StorePath returns the absolute root of the store. A request's own store, or "",
// ranks between the flag and the variable.
func (c *Call) StorePath(ofRequest string) (string, error) {
	return settings.Store(cmp.Or(c.String(StoreFlag.Name), ofRequest))
}

// ProvidersPath returns the providers file, or "" for none.
func (c *Call) ProvidersPath() string {
	if c.IsSet(ProvidersFlag.Name) {
		return c.String(ProvidersFlag.Name)
	}
	return settings.Providers()
}

// StoragePaths returns the owner files, which the variable separates with ":".
// None means the directory "blobs" in Home.
func (c *Call) StoragePaths() []string {
	if paths := c.StringSlice(StorageFlag.Name); len(paths) > 0 {
		return paths
	}
	return filepath.SplitList(os.Getenv("BOBR_STORAGE"))
}

// CatalogLocation returns a PostgreSQL URL, which may hold a password, or the path of a SQLite file.
func (c *Call) CatalogLocation() (string, error) {
	if location := cmp.Or(c.String(CatalogFlag.Name), os.Getenv("BOBR_CATALOG")); location != "" {
		return location, nil
	}
	return inHome("catalog.db")
}
