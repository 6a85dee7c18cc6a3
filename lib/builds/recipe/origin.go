package recipe

import (
	"path/filepath"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
)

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

func (d *decoder) origin(f canon.Field) Origin {
	o := f.Object()
	var origin Origin
	switch o.Get("tag").OneOf("Path", "Http", "OciRegistry") {
	case "Path":
		origin = &PathOrigin{Path: d.originPath(o.Get("path")), Unpack: o.Get("unpack").Or("false").Bool()}
	case "Http":
		origin = decodeHTTPOrigin(o)
	case "OciRegistry":
		origin = decodeOCIOrigin(o)
	default:
		return nil
	}
	o.Done()
	return origin
}

func (d *decoder) originPath(f canon.Field) string {
	if path := NotBlank(f); d.Pinner != nil && !filepath.IsAbs(path) {
		return filepath.Join(d.Pinner.Dir(), path)
	}
	return Absolute(f)
}

func decodeHTTPOrigin(o canon.Fields) *HTTPOrigin {
	origin := &HTTPOrigin{Unpack: o.Get("unpack").Or("false").Bool()}
	if urls := o.Get("url"); urls.Value.Kind() == canon.Array {
		origin.URLs = canon.NonEmptyList(urls, decodeURL)
	} else {
		origin.URLs = []string{decodeURL(urls)}
	}
	if format := o.Get("archive_format"); format.Present() {
		origin.ArchiveFormat = format.OneOf("tar-gz", "tar-xz", "tar-bz2", "tar-zst", "zip")
	}
	return origin
}

// decodeURL never quotes the URL in an error, since it may hold a credential.
func decodeURL(f canon.Field) string {
	url := f.Text()
	f.Check(strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://"), "must start with http:// or https://")
	return url
}

func decodeOCIOrigin(o canon.Fields) *OCIOrigin {
	digest, platform := o.Get("digest"), o.Get("platform").Object()
	defer platform.Done()
	digits, hasPrefix := strings.CutPrefix(digest.Text(), "sha256:")
	digits = strings.ToLower(digits)
	_, isDigest := object.Decode[object.Digest](digits)
	digest.Check(hasPrefix && isDigest, "must be sha256: and 64 hex digits")
	return &OCIOrigin{
		Image: NotBlank(o.Get("image")), Digest: "sha256:" + digits,
		OS: NotBlank(platform.Get("os")), Architecture: NotBlank(platform.Get("architecture")),
	}
}
