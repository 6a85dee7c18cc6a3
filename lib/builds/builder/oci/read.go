package oci

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"bobr/lib/builds/disk"
	"bobr/lib/fault"
)

// MaxIndexDepth bounds how many indexes may lie inside one another.
const MaxIndexDepth = 8

// Document is an index or a manifest; which one shows in the fields that are set.
type Document struct {
	Manifests []v1.Descriptor
	Config    *v1.Descriptor
	Layers    []v1.Descriptor
}

// layers returns those of the first manifest in the layout's index, through any nested indexes.
func (l Layout) layers() ([]v1.Descriptor, error) {
	var anything any
	if err := l.open(markerFile, decodeInto(&anything)); err != nil {
		return nil, err
	}
	var doc Document
	if err := l.open(indexFile, decodeInto(&doc)); err != nil {
		return nil, err
	}
	for depth := 0; depth == 0 || doc.Config == nil; depth++ {
		if len(doc.Manifests) == 0 {
			return nil, fault.Invalid.Errorf("the image's index lists no manifest")
		}
		if depth == MaxIndexDepth {
			return nil, fault.Invalid.Errorf("the image has more than %d indexes inside one another", MaxIndexDepth)
		}
		first := doc.Manifests[0].Digest
		doc = Document{}
		if err := l.openBlob(first, decodeInto(&doc)); err != nil {
			return nil, fmt.Errorf("manifest: %w", err)
		}
	}
	if err := l.openBlob(doc.Config.Digest, decodeInto(&anything)); err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	return doc.Layers, nil
}

func decodeInto(target any) func(io.Reader) error {
	return func(r io.Reader) error {
		_, err := ReadDocument(r, target)
		return err
	}
}

// ReadDocument decodes an index, a manifest or a config into target, and returns its bytes.
func ReadDocument(r io.Reader, target any) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxDocumentBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxDocumentBytes {
		return nil, fault.Invalid.Errorf("it is larger than %d MiB", MaxDocumentBytes>>20)
	}
	if err := json.Unmarshal(data, target); err != nil {
		return nil, fault.Invalid.Errorf("it does not parse: %w", err)
	}
	return data, nil
}

// openBlob lets read take what it needs, and succeeds only if the whole blob has its digest.
func (l Layout) openBlob(digest v1.Hash, read func(io.Reader) error) error {
	name, err := BlobName(digest)
	if err != nil {
		return err
	}
	return l.open(name, func(r io.Reader) error {
		r = Checked(r, digest)
		if err := read(r); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, r)
		return err
	})
}

// open follows no symlink, so that an image cannot bring in a file of the host.
func (l Layout) open(name string, read func(io.Reader) error) error {
	var file *disk.Reader
	err := disk.At(string(l)).Descend(name, func(p disk.Place) (err error) {
		file, err = p.Open()
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return fault.Invalid.Errorf("the image is not an OCI layout: it has no regular file %s", name).
			WithHint("give OciExtract a Source with an OciRegistry origin")
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := read(file); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
