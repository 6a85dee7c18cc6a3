package publisher

import (
	"crypto/ed25519"
	"errors"
	"io"
	"io/fs"
	"os"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// KeyPair names the files of a new key.
type KeyPair struct {
	SigningKey string        `json:"signing_key"`
	PublicKey  string        `json:"public_key"`
	KeyID      object.Digest `json:"kid"`
}

// GenerateKey writes a new key to two files, neither of which may exist.
func GenerateKey(privatePath, publicPath string) (KeyPair, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return KeyPair{}, err
	}
	privatePEM, publicPEM, err := repoformat.EncodeKeyPair(private)
	if err != nil {
		return KeyPair{}, err
	}
	if err := createKeyFile(privatePath, privatePEM, 0o600); err != nil {
		return KeyPair{}, err
	}
	if err := createKeyFile(publicPath, publicPEM, 0o644); err != nil {
		return KeyPair{}, errors.Join(err, os.Remove(privatePath))
	}
	return KeyPair{privatePath, publicPath, repoformat.KeyID(public)}, nil
}

func createKeyFile(path string, data []byte, mode fs.FileMode) error {
	err := durable.CreateFile(path, data, mode)
	switch {
	case errors.Is(err, fs.ErrExist):
		return fault.Invalid.Errorf("%s exists, and a key is never overwritten", path).WithHint("choose another name")
	case errors.Is(err, fs.ErrNotExist):
		return fault.Invalid.Errorf("the directory of %s does not exist", path).WithHint("create it first")
	}
	return err
}

// LoadSigningKey reads a private key from a regular file that only its owner can read.
func LoadSigningKey(path string) (ed25519.PrivateKey, error) {
	file, err := disk.At(path).Open()
	if err != nil {
		return nil, fault.Invalid.Errorf("signing key: %v", err).WithHint("give the file itself, not a symbolic link or a pipe")
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 1<<16))
	if err != nil {
		return nil, err
	}
	key, err := repoformat.ParsePrivateKey(data)
	switch {
	case err != nil:
		return nil, fault.Invalid.Errorf("signing key %s: %w", path, err).WithHint("use the private key file that `bobr-repo keygen` wrote")
	case file.Stat.Mode&0o077 != 0:
		return nil, fault.Invalid.Errorf("signing key %s is open to other users (mode %04o)", path, file.Stat.Mode).WithHint("run chmod 600 on it")
	}
	return key, nil
}
