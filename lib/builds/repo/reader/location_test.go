package reader

import (
	"strings"
	"testing"
)

func TestMastersAreNormalised(t *testing.T) {
	for text, want := range map[string]string{
		"HTTPS://Cache.Example.ORG:443/a/../b/./master": "https://cache.example.org/b/master",
		"https://example.org:08443/master":              "https://example.org:8443/master",
		"https://[::1]:443/m":                           "https://[::1]/m",
		"https://example.org":                           "https://example.org/master",
		"https://example.org/a b/":                      "https://example.org/a%20b/master",
		"http://example.org:80/master":                  "http://example.org/master",
		"s3://bucket/prefix/":                           "s3://bucket/prefix/master",
		"file://localhost/srv/master":                   "file:///srv/master",
	} {
		if got, err := ParseMaster(text); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestBadURLsAreRefusedWithoutBeingQuoted(t *testing.T) {
	for text, words := range map[string]string{
		"https://me:secret@example.org/master": "password",
		"https://example.org/master?secret":    "query",
		"https://example.org/secret#":          "fragment",
		"ftp://example.org/secret":             "https://",
		"/srv/secret":                          "https://",
		"file://secret/master":                 "absolute",
		"https:///secret":                      "host",
		"https://bäver.example/secret":         "ASCII",
		"https://example.org:99999/secret":     "port",
		"https://example.org/%secret":          "valid",
	} {
		if _, err := ParseMaster(text); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", text, err, words)
		}
	}
}
