package secondary

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

func TestRequestsAreRefusedByPlace(t *testing.T) {
	local := func(capability, more string) string {
		return `{"providers":[{"name":"a","capability":"` + capability + `","backend":{"kind":"local","store":"/s"` + more + `}}]}`
	}
	remote := func(url, more string) string {
		return `{"providers":[{"name":"a","capability":"content","backend":{"kind":"remote","master_url":"` + url + `"` + more + `}}]}`
	}
	const keys = `,"trusted_keys":["/k"]`
	for text, words := range map[string]string{
		`{"repository_cache":"cache"}`:                          "$.secondaries.repository_cache",
		`{"provider":[]}`:                                       "provider",
		local("both", ""):                                       "providers[0].capability",
		local("content", ""):                                    "backend.transfer",
		local("content", `,"transfer":"reflink"`):               "backend.transfer",
		local("mappings", `,"transfer":"copy"`):                 "backend.transfer",
		local("mappings", keys):                                 "only the fields",
		strings.Replace(local("mappings", ""), `"a"`, `" "`, 1): "providers[0].name",
		strings.Replace(local("mappings", ""), "/s", "s", 1):    "backend.store",
		remote("https://h/master", ""):                          "backend.trusted_keys",
		remote("https://h/master", `,"trusted_keys":["k"]`):     "trusted_keys[0]",
		remote("https://h/master", keys+`,"ca_bundle":"ca"`):    "backend.ca_bundle",
		remote("https://me:secret@h/master", keys):              "backend.master_url",
		remote("http://h/master", keys):                         "plain http",

		`{"repository_cache":""}`:                            "",
		local("mappings", `,"transfer":null`):                "",
		remote("http://h/master", keys+`,"allow_http":true`): "",
		remote("s3://b/master", keys+`,"ca_bundle":null`):    "",
	} {
		value, err := canon.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		_, err = Decode(value)
		if words == "" && err != nil || words != "" && (!errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s: got %v, want %q", text, err, words)
		}
	}
}

func TestAFileIsReadAsPeopleWriteAndSaveIt(t *testing.T) {
	const list = `
- name: near
  capability: [mappings, content]
  backend: {kind: local, store: ../other}
- name: far
  capability: content
  backend: {kind: remote, master_url: "https://h/master", trusted_keys: [k.pub]}
`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	json, _ := canon.ParseYAML([]byte(list))
	dir := t.TempDir()
	other := filepath.Join(dir, "../other")
	want := Config{Providers: []Entry{
		{"near", Mappings, Backend{Kind: Local, Store: other}},
		{"near", Content, Backend{Kind: Local, Store: other, Transfer: new(Copy)}},
		{"far", Content, Backend{Kind: Remote, MasterURL: "https://h/master", TrustedKeys: []string{filepath.Join(dir, "k.pub")}}},
	}}
	for name, text := range map[string]string{
		"list.yaml":    list,
		"object.yml":   "providers:" + list,
		"both.yaml":    strings.Replace(list, "[mappings, content]", "both", 1),
		"plural.yaml":  strings.Replace(list, "capability: [", "capabilities: [", 1),
		"windows.yaml": "\ufeff" + strings.ReplaceAll(list, "\n", "\r\n"),
		"utf16.yaml":   utf16,
		"plain.json":   string(json),
	} {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(path); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
}
