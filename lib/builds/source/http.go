package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"bobr/lib/builds/archive"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/fault"
	"bobr/lib/network"
)

func (f *fetch) http(ctx context.Context, origin *recipe.HTTPOrigin) error {
	mirrors := make([]*url.URL, len(origin.URLs))
	for i, text := range origin.URLs {
		var err error
		if mirrors[i], err = url.Parse(text); err != nil || mirrors[i].Hostname() == "" {
			return fault.Invalid.Errorf("URL number %d is not valid", i+1) // it may hold a password
		}
	}
	if !origin.Unpack {
		_, err := f.download(ctx, mirrors, f.staged)
		return err
	}
	target := filepath.Join(f.scratch, "download")
	used, err := f.download(ctx, mirrors, target)
	if err != nil {
		return err
	}
	file, err := os.Open(target)
	if err != nil {
		return err
	}
	defer file.Close()
	_ = os.Remove(target) // so that admission has no archive to flush
	name := network.Redact(used)
	err = f.pools.Local(ctx, func() error {
		return f.unpack(ctx, file, name, func(sniffed archive.Format) (archive.Format, error) {
			format := cmp.Or(archive.Format(origin.ArchiveFormat), sniffed)
			for _, mirror := range mirrors {
				format = cmp.Or(format, archive.ByName(mirror.Path))
			}
			if format == "" {
				return "", fault.Invalid.Errorf("%s is not a tar or zip archive", name).
					WithHint("check that the URL leads to the file and not to a web page; set archive_format, or drop unpack")
			}
			return format, nil
		})
	})
	if err != nil {
		return err
	}
	return f.stripTop()
}

// download saves the first complete response at target, and says which mirror gave it.
func (f *fetch) download(ctx context.Context, mirrors []*url.URL, target string) (used *url.URL, err error) {
	hosts := make([]string, len(mirrors))
	for i, mirror := range mirrors {
		hosts[i] = mirror.Hostname()
	}
	failures := f.pools.Network.First(ctx, hosts, func(i int) error {
		used = mirrors[i]
		resp, err := get(ctx, used, nil)
		if err != nil {
			return err
		}
		return f.receive(ctx, resp, path.Base(cmp.Or(used.Path, hosts[i])), func(body io.Reader) error {
			return f.save(ctx, target, body, max(resp.ContentLength, 0))
		})
	})
	if failures != nil {
		return nil, cmp.Or(ctx.Err(), noMirror(mirrors, failures))
	}
	return used, nil
}

func (f *fetch) save(ctx context.Context, target string, body io.Reader, announced int64) error {
	if err := f.space.Fits(announced); err != nil {
		return err
	}
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	if target == f.staged { // admission hashes it
		_, err = io.CopyBuffer(f.space.Writer(file), body, make([]byte, 256<<10))
	} else {
		var scan object.Scan
		scan, err = object.Sum(ctx, f.space.Writer(file), body)
		f.archive = scan.Hash(false)
	}
	return errors.Join(err, file.Close())
}

// noMirror lists every URL. The failure is temporary if any mirror may come back.
func noMirror(mirrors []*url.URL, failures []error) error {
	kind, hint := fault.Build, "check the URL, or add a mirror to the origin's url list"
	var lines []string
	for i, err := range failures {
		if err == nil {
			continue
		}
		switch fault.KindOf(err) {
		case fault.Local:
			return err
		case fault.Transient:
			kind, hint = fault.Transient, "try again later, or add a mirror to the origin's url list"
		default:
			hint = cmp.Or(fault.HintOf(err), hint)
		}
		lines = append(lines, network.Redact(mirrors[i])+": "+err.Error())
	}
	return kind.Errorf("no download succeeded: %s", strings.Join(lines, "; ")).WithHint("%s", hint)
}

// stripTop makes a sole top directory the object. A symlink to one does not count.
func (f *fetch) stripTop() error {
	entries, err := os.ReadDir(f.staged)
	if err == nil && len(entries) == 1 && entries[0].IsDir() {
		f.staged = filepath.Join(f.staged, entries[0].Name())
	}
	return err
}
