package repoformat

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
)

// ParsePublicKey reads an Ed25519 SubjectPublicKeyInfo, as PEM or DER.
func ParsePublicKey(data []byte) (ed25519.PublicKey, error) {
	der, err := derOf(data)
	if err != nil {
		return nil, err
	}
	parsed, _ := x509.ParsePKIXPublicKey(der)
	if key, ok := parsed.(ed25519.PublicKey); ok {
		return key, nil
	}
	if _, err := ParsePrivateKey(data); err == nil {
		return nil, errors.New("it is a private key, and the public one is needed")
	}
	return nil, errors.New("not an Ed25519 public key (SubjectPublicKeyInfo, PEM or DER)")
}

// ParsePrivateKey reads an unencrypted Ed25519 PKCS#8 key, as PEM or DER.
func ParsePrivateKey(data []byte) (ed25519.PrivateKey, error) {
	der, err := derOf(data)
	if err != nil {
		return nil, err
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(der)
	if key, ok := parsed.(ed25519.PrivateKey); ok {
		return key, nil
	}
	return nil, errors.New("not an unencrypted Ed25519 private key (PKCS#8, PEM or DER)")
}

func derOf(data []byte) ([]byte, error) {
	block, rest := pem.Decode(bytes.TrimPrefix(data, []byte("\ufeff")))
	if block == nil {
		return data, nil
	}
	if second, _ := pem.Decode(rest); second != nil {
		return nil, errors.New("it holds several keys, and each needs a file of its own")
	}
	return block.Bytes, nil
}

// EncodeKeyPair returns the two PEM files of a key.
func EncodeKeyPair(key ed25519.PrivateKey) (private, public []byte, err error) {
	if private, err = x509.MarshalPKCS8PrivateKey(key); err != nil {
		return nil, nil, err
	}
	if public, err = x509.MarshalPKIXPublicKey(key.Public()); err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
		pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), nil
}
