// Package repotest gives tests repositories to read: a signed sample with its
// expected results, ones forged value by value, and a web server that can misbehave.
package repotest

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"bobr/lib/builds/object"
	"bobr/lib/testkit"
)

// Expected is what a reader must find in the sample.
type Expected struct {
	KeyID           object.Digest                     `json:"kid"`
	MasterHash      object.Digest                     `json:"master_hash"`
	Payload         Hex                               `json:"payload_hex"`
	ActiveSerial    uint64                            `json:"active_serial"`
	BuildCandidates map[object.BuildKey][]object.Hash `json:"build_candidates"`
	ReuseCandidates map[object.ReuseKey][]object.Hash `json:"reuse_candidates"`
	Objects         map[string]Value                  `json:"objects"`
	Files           map[string]Value                  `json:"fs_files"`
	Unavailable     []object.Hash                     `json:"stored_but_unavailable"`
	Unreferenced    []string                          `json:"unreferenced"`
	EarlierMasters  []Hex                             `json:"earlier_masters_hex"`
	Packs           map[string]Hex                    `json:"pack_extension_hex"`
}

// Value describes an object or fs-file of the sample.
type Value struct {
	Hash           object.Digest
	Kind           string
	Executable     bool
	UID, GID, Mode uint32
	Size           int64         `json:"decoded_size"`
	Digest         object.Digest `json:"decoded_sha256"`
}

// Hex is bytes written as hex digits.
type Hex []byte

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

// Key returns the key that signed the sample: the first test key of RFC 8032.
func Key() ed25519.PrivateKey {
	seed, _ := hex.DecodeString("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
	return ed25519.NewKeyFromSeed(seed)
}

// Keys returns the trusted keys for whatever Key signed.
func Keys() []ed25519.PublicKey { return []ed25519.PublicKey{Key().Public().(ed25519.PublicKey)} }

func sampleDir(t testing.TB) string {
	return filepath.Join(testkit.Root(t), "lib/builds/repo/repotest/testdata/sample")
}

// KeyFile returns the path of the public half of Key.
func KeyFile(t testing.TB) string { return filepath.Join(sampleDir(t), "public-key.pem") }

// Sample returns a private copy of the sample. Its master names a data host that
// is not ours, so before serving it over https, sign it again with another DataBaseURL.
func Sample(t testing.TB) (*Repository, Expected) {
	t.Helper()
	r := Empty(t)
	var expected Expected
	Must(t, os.CopyFS(r.Dir, os.DirFS(sampleDir(t))))
	Must(t, json.Unmarshal(r.Read("expected.json"), &expected))
	return r, expected
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
