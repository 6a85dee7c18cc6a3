// Package oci reads and writes OCI image layouts, and holds the builder OciExtract.
package oci

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"bobr/lib/fault"
)

// MaxDocumentBytes bounds an index, a manifest and an image's config.
const MaxDocumentBytes = 16 << 20

const (
	markerFile = "oci-layout"
	indexFile  = "index.json"
	marker     = `{"imageLayoutVersion":"1.0.0"}`

	// These bytes are part of the object's hash, so no encoder may choose them.
	indexTemplate = `{
  "schemaVersion": 2,
  "manifests": [
    {
      "mediaType": "` + string(types.OCIManifestSchema1) + `",
      "digest": "%v",
      "size": %d
    }
  ]
}`
)

// Layout is the directory of one image.
type Layout string

// BlobName is where in a layout the blob of that digest lies. Only SHA-256 digests name a blob.
func BlobName(digest v1.Hash) (string, error) {
	if raw, err := hex.DecodeString(digest.Hex); digest.Algorithm != "sha256" || err != nil || len(raw) != sha256.Size {
		return "", fault.Invalid.Errorf("the digest %.80q is not sha256: and 64 hex digits", digest)
	}
	return "blobs/sha256/" + digest.Hex, nil
}

// AddBlob writes content, and keeps it only if it has that digest.
func (l Layout) AddBlob(digest v1.Hash, content io.Reader) error {
	name, err := BlobName(digest)
	if err != nil {
		return err
	}
	path := filepath.Join(string(l), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, Checked(content, digest))
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// Finish writes the index that names the image's manifest.
func (l Layout) Finish(manifest v1.Hash, size int) error {
	return errors.Join(
		os.WriteFile(filepath.Join(string(l), markerFile), []byte(marker), 0o644),
		os.WriteFile(filepath.Join(string(l), indexFile), fmt.Appendf(nil, indexTemplate, manifest, size), 0o644),
	)
}

// Checked reads r, and ends with a fault.Corrupt in place of io.EOF unless the bytes have that digest.
func Checked(r io.Reader, digest v1.Hash) io.Reader { return &checked{r, digest, sha256.New()} }

type checked struct {
	r    io.Reader
	want v1.Hash
	sum  hash.Hash
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.sum.Write(p[:n])
	if err == io.EOF { //nolint:errorlint // the contract of io.Reader
		if got := hex.EncodeToString(c.sum.Sum(nil)); got != c.want.Hex {
			err = fault.Corrupt.Errorf("its bytes have the digest sha256:%s", got)
		}
	}
	return n, err
}
