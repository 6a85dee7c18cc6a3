// Package repoformat encodes and checks the values of a signed repository: the
// master, indexes and lists, envelopes, the tar profile and pack locators.
// It opens no file and no connection. Invalid data is a fault.Corrupt.
package repoformat

import (
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// Limits of the format, all inclusive.
const (
	MaxMaster   = 4 << 20
	MaxMetadata = 1 << 30 // one index or list
	MaxEnvelope = 1 << 40
	MaxDecoded  = 1 << 40
	MaxWindow   = 128 << 20
	MaxPacked   = 8 << 20 // one envelope in a pack
	MaxPack     = 64 << 20
)

// MasterKey names the only value that is both signed and replaced.
const MasterKey = "master"

// Namespace is the part of a key before its hash.
type Namespace string

// The namespaces.
const (
	BuildIndexes Namespace = "b"
	ReuseIndexes Namespace = "r"
	ObjectLists  Namespace = "lo"
	FileLists    Namespace = "lf"
	Objects      Namespace = "o"
	Files        Namespace = "f"
	Locators     Namespace = "pi"
	Packs        Namespace = "p"
)

// Namespaces lists them all, each before those whose values it names.
func Namespaces() []Namespace {
	return []Namespace{BuildIndexes, ReuseIndexes, ObjectLists, FileLists, Objects, Files, Locators, Packs}
}

// Key names any value but the master.
type Key struct {
	Namespace Namespace
	Hash      [32]byte
}

// Key returns the key of hash in this namespace.
func (n Namespace) Key(hash [32]byte) Key { return Key{n, hash} }

func (k Key) String() string { return string(k.Namespace) + "/" + object.Digest(k.Hash).String() }

// ParseKey reads "namespace/hash"; it does not check that the namespace is a known one.
func ParseKey(text string) (Key, bool) {
	namespace, digits, _ := strings.Cut(text, "/")
	hash, ok := object.Decode[[32]byte](digits)
	return Key{Namespace(namespace), hash}, ok
}

// Headers are what a publisher stores with a value.
type Headers struct{ ContentType, CacheControl string }

// MasterHeaders returns the headers of the master.
func MasterHeaders() Headers { return Headers{`application/cose; cose-type="cose-sign1"`, "no-cache"} }

// Headers returns the headers of every value in the namespace.
func (n Namespace) Headers() Headers {
	h := Headers{"application/octet-stream", "public, max-age=31536000, immutable"}
	switch n {
	case Objects:
		h.ContentType = "application/vnd.bobr.repository-object+cbor"
	case Files:
		h.ContentType = "application/vnd.bobr.repository-fs-file+cbor"
	case Locators:
		h.CacheControl = "public, max-age=3600"
	}
	return h
}

func invalid(format string, args ...any) error { return fault.Corrupt.Errorf(format, args...) }
