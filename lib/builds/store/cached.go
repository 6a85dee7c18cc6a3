package store

import (
	"strings"

	"bobr/lib/builds/object"
)

// The areas of the command cache, made when first needed.
const (
	Cached     Area = "cached"      // links, named by hash, to the objects that the cache may evict
	CacheNotes Area = "cache-notes" // its counters, and its journal of runs
)

// LinkText is the text of a link to an entry of an area.
func LinkText(into Area, hash object.Hash) string { return linkText(into, hash) }

// ParseLink is the reverse of LinkText.
func ParseLink(into Area, text string) (object.Hash, bool) {
	digits, prefixed := strings.CutPrefix(text, "../"+string(into)+"/")
	hash, ok := object.Decode[object.Hash](digits)
	return hash, prefixed && ok
}
