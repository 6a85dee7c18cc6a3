package source

import (
	"context"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
)

// Fetched is what an origin gave.
type Fetched struct {
	ondisk.Summary
	origin  recipe.Origin
	archive object.Hash // of the download, if it was unpacked
}

// Check is the error for content that has another hash than the declared one.
// It tells a hash that was taken of the wrong thing from content that changed.
func (f Fetched) Check(ctx context.Context, declared object.Hash) error {
	if f.Hash == declared {
		return nil
	}
	const replace = "put %s in object_hash; nothing is fetched again"
	path, isPath := f.origin.(*recipe.PathOrigin)
	if isPath && path.Unpack {
		file, _ := ondisk.HashPath(ctx, path.Path, ondisk.Options{Follow: true}) // without it, the message is the general one
		f.archive = file.Hash
	}
	if f.archive == declared && !declared.IsZero() {
		return fault.Build.Errorf("the declared %s is the SHA-256 of the archive, which is intact; with unpack, "+
			"object_hash is the hash of the unpacked tree: %s", declared, f.Hash).WithHint(replace, f.Hash)
	}
	if image, ok := f.origin.(*recipe.OCIOrigin); ok && strings.HasSuffix(image.Digest, declared.String()) {
		return fault.Build.Errorf("the declared %s is the digest of the image, which is intact; "+
			"object_hash is the hash of its layout directory: %s", declared, f.Hash).WithHint(replace, f.Hash)
	}
	if isPath {
		return fault.Build.Errorf("%s has the hash %s, not the declared %s", path.Path, f.Hash, declared).
			WithHint("it changed after it was pinned: run the command again, or correct object_hash")
	}
	return fault.Build.Errorf("the origin gave %s, not the declared %s", f.Hash, declared).
		WithHint("if you trust the new content, put its hash in object_hash; it need not be fetched again")
}
