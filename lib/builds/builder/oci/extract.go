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
	"bobr/lib/builds/space"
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
	x := &extraction{store: st, space: space.Guard{Dir: st.Dir()}, root: impliedDir(), progress: observe.Start(ctx, "extract "+job.Name, 0, 0)}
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
	space    space.Guard
	root     *node
	progress *observe.Task
	skipped  []string
}

func (x *extraction) layer(ctx context.Context, layout Layout, layer v1.Descriptor) error {
	format, known := layerFormat(layer.MediaType)
	if !known {
		return fault.Invalid.Errorf("its media type %.100q is not a plain, gzip or zstd tar", layer.MediaType)
	}
	var all changes
	err := layout.openBlob(layer.Digest, func(blob io.Reader) error {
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
			if err := x.read(ctx, &all, header, archive.Content(ctx, members)); err != nil {
				return fmt.Errorf("member %.300q: %w", header.Name, err)
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return all.apply(x.root)
}

func layerFormat(mediaType types.MediaType) (format archive.Format, known bool) {
	switch mediaType {
	case types.OCILayer, types.OCIRestrictedLayer, types.DockerLayer, types.DockerForeignLayer:
		return archive.TarGz, true
	case types.OCIUncompressedLayer, types.OCIUncompressedRestrictedLayer, types.DockerUncompressedLayer:
		return archive.Tar, true
	case types.OCILayerZStd, types.OCIUncompressedRestrictedLayer + "+zstd", types.DockerUncompressedLayer + ".zstd":
		return archive.TarZst, true
	default:
		return "", false
	}
}

// read adds a member to the changes of its layer, and its content to the store.
func (x *extraction) read(ctx context.Context, layer *changes, h *tar.Header, content io.Reader) error {
	path, err := splitPath(h.Name)
	if err != nil || path == nil {
		return err
	}
	if name, ok := strings.CutPrefix(path[len(path)-1], whiteoutPrefix); ok {
		if isNoName(name) {
			return fault.Invalid.Errorf("the whiteout names nothing")
		}
		layer.whiteouts = append(layer.whiteouts, path)
		return nil
	}
	if min(h.Uid, h.Gid) < 0 || int64(max(h.Uid, h.Gid)) > math.MaxUint32 {
		return fault.Invalid.Errorf("its owner %d:%d does not fit 32 bits", h.Uid, h.Gid)
	}
	attrs := fstree.Attrs{UID: uint32(h.Uid), GID: uint32(h.Gid), Mode: uint32(h.Mode) & fstree.MaxMode}
	m := member{name: h.Name, path: path, node: &node{kind: object.File, attrs: attrs}}
	switch h.Typeflag {
	case tar.TypeDir:
		m.node = newDir(attrs)
	case tar.TypeReg, tar.TypeGNUSparse:
		err = x.space.With(h.Size, func() (err error) {
			m.node.hash, err = x.store.AdmitFsFile(ctx, store.NewFsFile{Attrs: attrs, Size: h.Size}, content)
			return err
		})
	case tar.TypeSymlink:
		if len(h.Linkname) > archive.MaxPathBytes {
			return fault.Invalid.Errorf("its target has more than %d bytes", archive.MaxPathBytes)
		}
		m.node.kind, m.node.target = object.Symlink, h.Linkname
	case tar.TypeLink:
		target, _ := splitPath(h.Linkname) // a bad one is reported when the link is applied
		m.isLink, m.linkName, m.lower = true, h.Linkname, x.root.find(target)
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
	layer.members = append(layer.members, m)
	return nil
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
