package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"bobr/lib/builds/builder/oci"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
)

func (f *fetch) registry(ctx context.Context, origin *recipe.OCIOrigin) error {
	repository, err := openRepository(origin.Image)
	if err != nil {
		return err
	}
	digest, err := v1.NewHash(origin.Digest)
	if err != nil {
		return fault.Invalid.Errorf("the image's digest: %w", err)
	}
	p := pull{fetch: f, from: repository, to: oci.Layout(f.staged), have: map[v1.Hash]bool{}}
	err = f.pools.Network.Do(ctx, repository.base.Hostname(), func() error { return p.image(ctx, digest, origin) })
	if err != nil {
		return fmt.Errorf("pulling %s: %w", repository.name, err)
	}
	return nil
}

// pull copies one image into a layout.
type pull struct {
	*fetch
	from *repository
	to   oci.Layout
	have map[v1.Hash]bool // so that another try resumes after the last whole blob
}

// document is a manifest or an index, with its bytes.
type document struct {
	oci.Document
	raw []byte
}

func (p *pull) image(ctx context.Context, digest v1.Hash, origin *recipe.OCIOrigin) error {
	manifest, err := p.document(ctx, digest)
	for depth := 0; err == nil && manifest.Manifests != nil && depth < oci.MaxIndexDepth; depth++ {
		digest, err = choosePlatform(manifest.Manifests, origin)
		if err == nil {
			manifest, err = p.document(ctx, digest)
		}
	}
	if err != nil {
		return err
	}
	if manifest.Config == nil {
		return fault.Invalid.Errorf("%v is not the manifest of an OCI or Docker v2 image", digest)
	}
	for _, blob := range append(manifest.Layers, *manifest.Config) {
		if err := p.blob(ctx, blob); err != nil {
			return fmt.Errorf("blob %v: %w", blob.Digest, err)
		}
	}
	if err := p.to.AddBlob(digest, bytes.NewReader(manifest.raw)); err != nil {
		return err
	}
	return p.to.Finish(digest, len(manifest.raw))
}

// choosePlatform returns the first entry for the origin's platform, or else the first nested index.
func choosePlatform(entries []v1.Descriptor, origin *recipe.OCIOrigin) (v1.Hash, error) {
	var offered []string
	for _, entry := range entries {
		if entry.Platform == nil {
			continue
		}
		if entry.Platform.OS == origin.OS && entry.Platform.Architecture == origin.Architecture {
			return entry.Digest, nil
		}
		offered = append(offered, entry.Platform.OS+"/"+entry.Platform.Architecture)
	}
	for _, entry := range entries {
		if entry.Platform == nil && entry.MediaType.IsIndex() {
			return entry.Digest, nil
		}
	}
	slices.Sort(offered)
	return v1.Hash{}, fault.Invalid.Errorf("the image has no platform %s/%s; it has %q", origin.OS, origin.Architecture, slices.Compact(offered))
}

func (p *pull) document(ctx context.Context, digest v1.Hash) (*document, error) {
	var doc document
	err := p.download(ctx, "manifests", digest, func(body io.Reader) (err error) {
		doc.raw, err = oci.ReadDocument(oci.Checked(body, digest), &doc)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("manifest %v: %w", digest, err)
	}
	return &doc, nil
}

func (p *pull) blob(ctx context.Context, blob v1.Descriptor) error {
	if p.have[blob.Digest] {
		return nil
	}
	// The manifest is verified, so its size bounds what a registry can make us write.
	limit := min(blob.Size, math.MaxInt64-1) + 1
	err := p.download(ctx, "blobs", blob.Digest, func(body io.Reader) error {
		return p.space.With(max(blob.Size, 0), func() error { return p.to.AddBlob(blob.Digest, io.LimitReader(body, limit)) })
	})
	p.have[blob.Digest] = err == nil
	return err
}

func (p *pull) download(ctx context.Context, kind string, digest v1.Hash, consume func(io.Reader) error) error {
	if _, err := oci.BlobName(digest); err != nil {
		return err
	}
	resp, err := p.from.get(ctx, kind, digest)
	if err != nil {
		return err
	}
	return p.receive(ctx, resp, fmt.Sprintf("%s %.12s", p.from.name.RepositoryStr(), digest.Hex), consume)
}
