package secondary

import (
	"os"
	"path/filepath"

	"bobr/lib/canon"
)

// MaxFile bounds a providers file.
const MaxFile = 1 << 20

// fileEntry is an Entry as people write it.
type fileEntry struct {
	Name         string       `json:"name"`
	Capability   capabilities `json:"capability,omitempty"`
	Capabilities capabilities `json:"capabilities,omitempty"`
	Backend      Backend      `json:"backend"`
}

// capabilities is one capability, a list of them, or "both".
type capabilities []Capability

func (c *capabilities) UnmarshalJSON(text []byte) error {
	value := canon.Value(text)
	switch {
	case value.Kind() != canon.Text:
		return value.Decode((*[]Capability)(c))
	case value.Text() == "both":
		*c = capabilities{Mappings, Content}
	default:
		*c = capabilities{Capability(value.Text())}
	}
	return nil
}

// Load reads a providers file, JSON or YAML: a Config, or only its list of
// providers. An entry may name both capabilities, paths may be relative to the
// file, and transfer defaults to copy. The path "" has no providers.
func Load(path string) (Config, error) {
	if path == "" {
		return Config{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return Config{}, inFile(path, err)
	}
	defer file.Close()
	document, err := canon.ReadDocument(file, path, MaxFile)
	if err != nil {
		return Config{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Config{}, err
	}
	config, err := decodeFile(document, dir)
	if err != nil {
		return Config{}, inFile(path, err)
	}
	return config, nil
}

func decodeFile(document canon.Value, dir string) (c Config, err error) {
	if document.Kind() == canon.Array {
		c.Providers, err = decodeEntries(document, dir)
		return c, err
	}
	var top struct {
		RepositoryCache string      `json:"repository_cache,omitempty"`
		Providers       canon.Value `json:"providers"`
	}
	if err := document.Decode(&top); err != nil {
		return c, err
	}
	c.RepositoryCache = resolve(dir, top.RepositoryCache)
	c.Providers, err = decodeEntries(top.Providers, dir)
	return c, canon.InMember("providers", err)
}

func decodeEntries(list canon.Value, dir string) (entries []Entry, err error) {
	var written []fileEntry
	if err := list.Decode(&written); err != nil {
		return nil, err
	}
	for i, w := range written {
		expanded, err := w.expand(dir)
		if err != nil {
			return nil, canon.InElement(i, err)
		}
		entries = append(entries, expanded...)
	}
	return entries, nil
}

func (w fileEntry) expand(dir string) (entries []Entry, err error) {
	granted := append(w.Capability, w.Capabilities...)
	if len(granted) == 0 {
		return nil, wrong("capability", `must be "mappings", "content" or a list of both`)
	}
	b := w.Backend
	b.Store = resolve(dir, b.Store)
	for i, key := range b.TrustedKeys {
		b.TrustedKeys[i] = resolve(dir, key)
	}
	if b.CABundle != nil {
		b.CABundle = new(resolve(dir, *b.CABundle))
	}
	for _, capability := range granted {
		entry := Entry{w.Name, capability, b}
		switch {
		case capability == Mappings && len(granted) > 1:
			entry.Backend.Transfer = nil
		case capability == Content && b.Kind == Local && b.Transfer == nil:
			entry.Backend.Transfer = new(Copy)
		}
		if err := entry.check(); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func resolve(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
