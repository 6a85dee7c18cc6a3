// Package objkey holds the rule for the keys of stored objects. It does no I/O.
package objkey

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"bobr/lib/fault"
)

// MaxBytes bounds a key, with any prefix that a driver adds.
const MaxBytes = 1024

// Check refuses keys that servers and file systems disagree on. The error
// does not repeat the key, which may be a pasted secret.
func Check(key string) *fault.Error {
	if key == "" || len(key) > MaxBytes || !utf8.ValidString(key) {
		return fault.Invalid.Errorf("a key is 1 to %d bytes of UTF-8", MaxBytes)
	}
	if strings.ContainsAny(key, `:?#\`) || strings.ContainsFunc(key, unicode.IsControl) {
		return fault.Invalid.Errorf(`a key holds no control character and none of : ? # \`)
	}
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return fault.Invalid.Errorf(`no part of a key between slashes is empty, "." or ".."`)
		}
	}
	return nil
}

// ValidBucket reports whether name can be a bucket's.
func ValidBucket(name string) bool {
	return name != "" && len(name) <= 63 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") == ""
}
