package recipe

import "bobr/lib/builds/object"

// Origin tells a Source where to get its content: a *PathOrigin, an
// *HTTPOrigin or an *OCIOrigin. It enters no key.
type Origin interface{ isOrigin() }

// PathOrigin copies a local file or directory, or unpacks an uncompressed tar.
type PathOrigin struct {
	Path   string // absolute
	Unpack bool
}

// HTTPOrigin downloads from the first mirror that answers.
type HTTPOrigin struct {
	URLs          []string
	Unpack        bool
	ArchiveFormat string // "", "tar-gz", "tar-xz", "tar-bz2", "tar-zst" or "zip"
}

// OCIOrigin pulls an image by digest.
type OCIOrigin struct {
	Image            string
	Digest           string // "sha256:" and 64 lowercase hex digits
	OS, Architecture string
}

func (*PathOrigin) isOrigin() {}
func (*HTTPOrigin) isOrigin() {}
func (*OCIOrigin) isOrigin()  {}

// Tool is a program, or a whole installation directory, that a Command may use.
// Like an origin, Path enters no key: equal tools in two places share results.
type Tool struct {
	Name string // the base name under which it was declared
	Path string // absolute
	Hash object.Hash
}
