package recipe

import (
	"bytes"
	"path/filepath"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// recipe fills in a node, all but a builder's digest and key.
func (d *decoder) recipe(node *Node) {
	v := node.value
	d.current = v
	f := d.object(v, 1, "tag", "name", "config", "inputs", "object_hash", "origin")
	tag, name, config, inputs, hash, origin := f[0], f[1], f[2], f[3], f[4], f[5]
	node.Name = d.nodeName(v, name, node.ID)
	node.Tag = d.text(tag)
	if node.Tag == SourceTag {
		d.forbid("a Source has no such field", config, inputs)
		d.source(node, v, hash, origin)
		return
	}
	kind := d.builderOf(tag, node.Tag)
	if kind == nil {
		return
	}
	d.forbid("only a Source has this field", hash, origin)
	node.Tag, node.Version = kind.tag, kind.version
	if kind.perArch {
		node.Version += "@" + d.arch
	}
	node.Inputs = d.inputs(d.defaulted(v, inputs, "inputs"))
	d.checkInputs(inputs, kind, node.Inputs)
	if d.err == nil {
		node.Config = kind.decode(d, d.defaulted(v, config, "config"), node.Inputs)
	}
}

func (d *decoder) nodeName(node, v canon.Value, id string) string {
	name, at := id, node
	if present(v) || d.pinner == nil {
		name, at = d.text(d.defaulted(node, v, "name")), v
	}
	if !object.IsPlainName(name) || len(name) > object.MaxName {
		d.fail(at, "the name %q must be 1 to %d of A-Z a-z 0-9 . _ -, and not . or ..", name, object.MaxName)
	}
	return name
}

func (d *decoder) inputs(v canon.Value) []Input {
	if !d.is(v, canon.Object) {
		return nil
	}
	inputs := make([]Input, 0, bytes.Count(v, []byte(`":`)))
	for name, id := range v.Members() {
		input := Input{borrow(name), d.nodes[d.text(id)]}
		if input.Node == nil {
			d.fail(id, "there is no node %q", d.text(id))
		}
		d.check(isIdentifier(input.Name), id, "an input's name must match [A-Za-z_][A-Za-z0-9_]*")
		inputs = append(inputs, input)
	}
	return inputs
}

func (d *decoder) source(node *Node, v, hash, origin canon.Value) {
	if present(origin) {
		node.Origins = []Origin{d.origin(origin)}
		if path, ok := node.Origins[0].(*PathOrigin); ok && !present(hash) && d.pinner != nil && d.err == nil {
			pinned, err := d.pinner.Source(path)
			d.wrap(origin, err)
			node.Key = object.BuildKey(pinned)
			return
		}
	}
	if !present(hash) && present(origin) && d.pinner != nil {
		d.wrap(v, fault.Invalid.Errorf(`the field "object_hash" is missing, and only a Path origin is hashed for you`).
			WithHint("write %q; the run then fails with the real hash, and keeps what it fetched", strings.Repeat("0", 64)))
	}
	node.Key = object.BuildKey(d.hash(d.require(v, hash, "object_hash")))
}

func (d *decoder) hash(v canon.Value) object.Hash {
	hash, ok := object.Decode[object.Hash](strings.TrimSpace(d.text(v)))
	d.check(ok, v, "must be 64 lowercase hex digits")
	return hash
}

func (d *decoder) origin(v canon.Value) Origin {
	switch tag := d.openObject(v, 1, "tag")[0]; d.text(tag) {
	case "Path":
		f := d.object(v, 2, "tag", "path", "unpack")
		return &PathOrigin{Path: d.originPath(f[1]), Unpack: d.boolean(f[2])}
	case "Http":
		f := d.object(v, 2, "tag", "url", "unpack", "archive_format")
		return &HTTPOrigin{URLs: d.urls(f[1]), Unpack: d.boolean(f[2]),
			ArchiveFormat: d.oneOf(f[3], "tar-gz", "tar-xz", "tar-bz2", "tar-zst", "zip")}
	case "OciRegistry":
		f := d.object(v, 4, "tag", "image", "digest", "platform")
		platform := d.object(f[3], 2, "os", "architecture")
		digest := strings.ToLower(d.text(f[2]))
		_, ok := object.Decode[object.Digest](strings.TrimPrefix(digest, "sha256:"))
		d.check(ok && strings.HasPrefix(d.text(f[2]), "sha256:"), f[2], "must be sha256: and 64 hex digits")
		return &OCIOrigin{Image: d.notBlank(f[1]), Digest: digest, OS: d.notBlank(platform[0]), Architecture: d.notBlank(platform[1])}
	default:
		d.oneOf(tag, "Path", "Http", "OciRegistry")
		return nil
	}
}

func (d *decoder) originPath(v canon.Value) string {
	if path := d.notBlank(v); d.pinner != nil && !filepath.IsAbs(path) {
		return filepath.Join(d.pinner.Dir(), path)
	}
	return d.absolute(v)
}

// urls never quotes a URL in an error, since it may hold a credential.
func (d *decoder) urls(v canon.Value) []string {
	url := func(v canon.Value) string {
		text := d.text(v)
		d.check(strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://"), v, "must start with http:// or https://")
		return text
	}
	if v.Kind() == canon.Array {
		return nonEmptyList(d, v, url)
	}
	return []string{url(v)}
}
