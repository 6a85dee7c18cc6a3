package reader

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"slices"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/fault"
	"bobr/lib/network"
)

// LoadKeys reads public key files. The keys come back sorted, so that two sets compare.
func LoadKeys(paths []string) ([]ed25519.PublicKey, error) {
	var keys []ed25519.PublicKey
	for _, path := range paths {
		data, err := network.ReadPEM(path)
		if err != nil {
			return nil, fault.Invalid.Errorf("trusted key: %w", err)
		}
		key, err := repoformat.ParsePublicKey(data)
		if err != nil {
			return nil, fault.Invalid.Errorf("trusted key %s: %w", path, err).
				WithHint("use the public key file that `bobr-repo keygen` wrote")
		}
		at, repeated := slices.BinarySearchFunc(keys, key, slices.Compare)
		if repeated {
			return nil, fault.Invalid.Errorf("trusted key %s is given twice", path)
		}
		keys = slices.Insert(keys, at, key)
	}
	return keys, nil
}

// CheckCABundle checks that a file holds a certificate. It stops at the first
// one, since it runs at every start and the bundle is needed only to connect.
func CheckCABundle(path string) error {
	rest, err := network.ReadPEM(path)
	if err != nil {
		return fault.Invalid.Errorf("CA bundle: %w", err)
	}
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return fault.Invalid.Errorf("CA bundle %s holds no PEM certificate", path)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			return nil
		}
	}
}
