// Package secondary describes the providers of a run: other stores and remote
// repositories that may answer for keys or supply content. It checks all that
// needs no file and no network, and links nothing heavy.
package secondary

import (
	"fmt"
	"path/filepath"
	"strings"

	"bobr/lib/builds/repo/reader"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Config is a request's "secondaries".
type Config struct {
	RepositoryCache string  `json:"repository_cache,omitempty"` // "" means <store>/repository-cache
	Providers       []Entry `json:"providers,omitempty"`
}

// Entry grants one capability to one backend.
type Entry struct {
	Name       string     `json:"name"`
	Capability Capability `json:"capability"`
	Backend    Backend    `json:"backend"`
}

// Capability is what a provider is asked for. Neither implies the other.
type Capability string

// The capabilities.
const (
	Mappings Capability = "mappings" // hashes for keys, which are believed
	Content  Capability = "content"  // bytes for hashes, which are verified
)

// Kind tells a store on this machine from a signed repository.
type Kind string

// The kinds of backend.
const (
	Local  Kind = "local"
	Remote Kind = "remote"
)

// Transfer is how files leave a local provider.
type Transfer string

// The transfers.
const (
	Hardlink Transfer = "hardlink"
	Copy     Transfer = "copy"
)

// Backend says where a provider is.
type Backend struct {
	Kind Kind `json:"kind"`

	Store    string    `json:"store,omitempty"`
	Transfer *Transfer `json:"transfer,omitempty"`

	MasterURL   string   `json:"master_url,omitempty"`
	TrustedKeys []string `json:"trusted_keys,omitempty"`
	CABundle    *string  `json:"ca_bundle,omitempty"`
	MinSerial   uint64   `json:"min_serial,omitempty"`
	AllowHTTP   bool     `json:"allow_http,omitempty"`
}

// Decode reads and checks a request's "secondaries"; an absent value has no providers.
func Decode(value canon.Value) (c Config, err error) {
	if len(value) == 0 {
		return c, nil
	}
	if err = value.Decode(&c); err == nil {
		err = c.check()
	}
	return c, canon.InMember("secondaries", err)
}

func (c Config) check() error {
	if c.RepositoryCache != "" && !filepath.IsAbs(c.RepositoryCache) {
		return wrong("repository_cache", "must be an absolute path")
	}
	for i, entry := range c.Providers {
		if err := entry.check(); err != nil {
			return canon.InMember("providers", canon.InElement(i, err))
		}
	}
	return nil
}

func (e Entry) check() error {
	switch {
	case strings.TrimSpace(e.Name) == "":
		return wrong("name", "must not be blank")
	case e.Capability != Mappings && e.Capability != Content:
		return wrong("capability", `must be "mappings" or "content"`)
	case e.Backend.Kind == Local:
		return canon.InMember("backend", e.Backend.checkLocal(e.Capability))
	case e.Backend.Kind == Remote:
		return canon.InMember("backend", e.Backend.checkRemote())
	}
	return canon.InMember("backend", wrong("kind", `must be "local" or "remote"`))
}

func (b Backend) checkLocal(capability Capability) error {
	switch {
	case b.MasterURL != "" || b.TrustedKeys != nil || b.CABundle != nil || b.MinSerial != 0 || b.AllowHTTP:
		return &canon.Error{Reason: "a local backend has only the fields store and transfer"}
	case !filepath.IsAbs(b.Store):
		return wrong("store", "must be an absolute path")
	case capability == Mappings && b.Transfer != nil:
		return wrong("transfer", "belongs only to a provider of content")
	case capability == Content && (b.Transfer == nil || *b.Transfer != Hardlink && *b.Transfer != Copy):
		return wrong("transfer", `must be "hardlink" or "copy"`)
	}
	return nil
}

func (b Backend) checkRemote() error {
	master, err := reader.ParseMaster(b.MasterURL)
	switch {
	case b.Store != "" || b.Transfer != nil:
		return &canon.Error{Reason: "a remote backend has neither store nor transfer"}
	case err != nil:
		return wrong("master_url", "%v", err)
	case master.Scheme == "http" && !b.AllowHTTP:
		return canon.InMember("master_url", &canon.Error{
			Reason: "plain http shows everyone on the way what you build", Hint: `use https, or set "allow_http": true`,
		})
	case len(b.TrustedKeys) == 0:
		return wrong("trusted_keys", "must list at least one public key file")
	case b.CABundle != nil && !filepath.IsAbs(*b.CABundle):
		return wrong("ca_bundle", "must be an absolute path")
	}
	for i, path := range b.TrustedKeys {
		if !filepath.IsAbs(path) {
			return canon.InMember("trusted_keys", canon.InElement(i, &canon.Error{Reason: "must be an absolute path"}))
		}
	}
	return nil
}

func wrong(member, format string, args ...any) error {
	return canon.InMember(member, &canon.Error{Reason: fmt.Sprintf(format, args...)})
}

// Then returns c followed by the providers of more, whose cache applies if c names none.
func (c Config) Then(more Config) Config {
	if c.RepositoryCache == "" {
		c.RepositoryCache = more.RepositoryCache
	}
	c.Providers = append(c.Providers[:len(c.Providers):len(c.Providers)], more.Providers...)
	return c
}

// HasContent reports whether any provider supplies content.
func (c Config) HasContent() bool {
	for _, entry := range c.Providers {
		if entry.Capability == Content {
			return true
		}
	}
	return false
}

func inFile(path string, err error) error {
	return fault.Invalid.Errorf("providers file %s: %w", path, err)
}
