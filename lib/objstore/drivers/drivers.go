// Package drivers opens object storage by URL. It is the one list of drivers,
// for repositories and for the storage of cases.
package drivers

import (
	"maps"
	"net/url"
	"slices"

	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/objstore/dir"
	"bobr/lib/objstore/s3"
)

var openers = map[string]objstore.Opener{
	"file": dir.Open,
	"s3":   s3.Open,
}

// Schemes lists the URL schemes that have a driver, sorted.
func Schemes() []string { return slices.Sorted(maps.Keys(openers)) }

// Has reports whether scheme has a driver.
func Has(scheme string) bool { return openers[scheme] != nil }

// Open returns the store at u. It does no I/O.
func Open(u *url.URL, settings objstore.Settings) (objstore.Store, error) {
	if !Has(u.Scheme) {
		return nil, fault.Invalid.Errorf("no storage driver reads %s:// URLs", u.Scheme)
	}
	return openers[u.Scheme](u, settings)
}
