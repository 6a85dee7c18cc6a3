package oci

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"bobr/lib/builds/archive"
	"bobr/lib/builds/builder"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Extract is the builder OciExtract: it applies the layers of the input "image"
// in order, and yields the result as an fs-tree. Files go straight into the store.
func Extract(ctx context.Context, st *store.Store, job *builder.Job) (builder.Output, error) {
	layout := Layout(job.Input("image").Path)
	layers, err := layout.layers()
	if err != nil {
		return nil, err
	}
	x := &extraction{store: st, root: impliedDir(), progress: observe.Start(ctx, "extract "+job.Name, 0, 0)}
	defer x.progress.Done()
	for _, layer := range layers {
		x.progress.TotalBytes.Add(layer.Size)
	}
	for i, layer := range layers {
		if err := x.layer(ctx, layout, layer); err != nil {
			return nil, fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	if err := x.report(ctx, job.Workspace); err != nil {
		return nil, err
	}
	manifest := x.root.appendEntries(nil, "")
	manifest.Sort()
	hash, err := st.AdmitManifest(manifest.All())
	if err != nil {
		return nil, err
	}
	return builder.Admitted{Hash: hash}, nil
}

type extraction struct {
	store    *store.Store
	root     *node
	progress *observe.Task
	skipped  []string
}

func (x *extraction) layer(ctx context.Context, layout Layout, layer v1.Descriptor) error {
	format := archive.TarGz
	switch layer.MediaType {
	case types.OCILayer, types.DockerLayer:
	case types.OCIUncompressedLayer:
		format = archive.Tar
	default:
		return fault.Invalid.Errorf("its media type %.100q is neither a plain nor a gzipped tar", layer.MediaType)
	}
	return layout.openBlob(layer.Digest, func(blob io.Reader) error {
		stream := archive.Decompress(io.TeeReader(blob, x.progress), format)
		defer stream.Close()
		// The digest shows that the layer is whole, so it may lack a tar's end marker, as umoci's do.
		for members := tar.NewReader(stream); ctx.Err() == nil; x.progress.Add(1, 0) {
			header, err := members.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return archive.Damaged(err)
			}
			if err := x.member(ctx, header, archive.Content(ctx, members)); err != nil {
				return fmt.Errorf("member %.300q: %w", header.Name, err)
			}
		}
		return ctx.Err()
	})
}

func (x *extraction) member(ctx context.Context, h *tar.Header, content io.Reader) error {
	path, err := splitPath(h.Name)
	if err != nil || path == nil {
		return err
	}
	if name, ok := strings.CutPrefix(path[len(path)-1], ".wh."); ok {
		return x.root.whiteOut(path[:len(path)-1], name)
	}
	if min(h.Uid, h.Gid) < 0 || int64(max(h.Uid, h.Gid)) > math.MaxUint32 {
		return fault.Invalid.Errorf("its owner %d:%d does not fit 32 bits", h.Uid, h.Gid)
	}
	attrs := fstree.Attrs{UID: uint32(h.Uid), GID: uint32(h.Gid), Mode: uint32(h.Mode) & fstree.MaxMode}
	added := &node{kind: object.File, attrs: attrs}
	switch h.Typeflag {
	case tar.TypeDir:
		added = newDir(attrs)
	case tar.TypeReg:
		added.hash, err = x.store.AdmitFsFile(ctx, store.NewFsFile{Attrs: attrs, Size: h.Size}, content)
	case tar.TypeSymlink:
		added.kind, added.target = object.Symlink, h.Linkname
	case tar.TypeLink:
		added, err = x.linkTarget(h.Linkname, attrs)
	default:
		x.skipped = append(x.skipped, fmt.Sprintf("%q: a member of tar type %q was skipped", h.Name, h.Typeflag))
		return nil
	}
	if err != nil {
		return err
	}
	if hasXattrs(h) {
		x.skipped = append(x.skipped, fmt.Sprintf("%q: its extended attributes were dropped", h.Name))
	}
	return x.root.put(path, added)
}

func (x *extraction) linkTarget(name string, attrs fstree.Attrs) (*node, error) {
	path, err := splitPath(name)
	target := x.root.find(path)
	if err != nil || target == nil || target.kind != object.File {
		return nil, fault.Invalid.Errorf("it is a hard link to %.300q, which is no regular file of the image", name)
	}
	if attrs.Mode == 0 {
		attrs.Mode = target.attrs.Mode
	}
	if attrs != target.attrs {
		return nil, fault.Invalid.Errorf("it is a hard link to %q, which has another owner or mode", name)
	}
	return target, nil
}

func hasXattrs(h *tar.Header) bool {
	for key := range h.PAXRecords {
		if strings.HasPrefix(key, "SCHILY.xattr.") || strings.HasPrefix(key, "LIBARCHIVE.xattr.") {
			return true
		}
	}
	return false
}

// report warns once about all that an fs-tree cannot hold.
func (x *extraction) report(ctx context.Context, ws *runlog.Workspace) error {
	if len(x.skipped) == 0 {
		return nil
	}
	log, err := ws.Raw("oci-extract-warnings")
	if err != nil {
		return err
	}
	_, err = log.WriteString(strings.Join(x.skipped, "\n") + "\n")
	ws.Log(ctx, runlog.Event{
		Level: runlog.Warn, Op: "extract", RawLog: log.Name(),
		Message: fmt.Sprintf("special files or extended attributes were left out (%d, listed in %s)", len(x.skipped), log.Name()),
	})
	return errors.Join(err, log.Close())
}
