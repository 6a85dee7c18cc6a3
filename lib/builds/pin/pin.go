// Package pin makes plans from what people write: recipe files and the flags of
// `exec`. It hashes local sources, tools and the host, so that from there on
// keys are a function of the request alone.
package pin

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"bobr/lib/builds/builder/host"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/statcache"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// File returns a recipe file as a request. Its relative paths start from dir.
// Given goals, the request holds only what they reach.
func File(ctx context.Context, document canon.Value, name, dir string, hashes *statcache.Cache, goals ...string) ([]byte, error) {
	file, err := parse(ctx, document, name, dir, hashes)
	if err != nil {
		return nil, err
	}
	return file.Pin(goals...)
}

func parse(ctx context.Context, document canon.Value, name, dir string, hashes *statcache.Cache) (*recipe.Request, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		// Origins are joined to it as text, so ".." must lead where the kernel would go.
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	return recipe.ParseFile(document, name, &pinner{ctx: ctx, dir: dir, hashes: hashes,
		sources: map[recipe.PathOrigin]object.Hash{}, tools: map[string][]recipe.Tool{}})
}

// pinner hashes each thing once, however many nodes name it.
type pinner struct {
	ctx     context.Context
	dir     string
	hashes  *statcache.Cache
	sources map[recipe.PathOrigin]object.Hash
	tools   map[string][]recipe.Tool
	host    string
}

func (p *pinner) Dir() string { return p.dir }

func (p *pinner) Source(origin *recipe.PathOrigin) (hash object.Hash, err error) {
	if hash, known := p.sources[*origin]; known {
		return hash, nil
	}
	if origin.Unpack {
		hash, err = hashTar(p.ctx, origin.Path)
	} else {
		hash, err = p.hashes.Hash(p.ctx, origin.Path)
	}
	p.sources[*origin] = hash
	return hash, err
}

func hashTar(ctx context.Context, path string) (object.Hash, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return object.Hash{}, fault.Invalid.Errorf("%s is not a file that can be unpacked", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return object.Hash{}, err
	}
	defer file.Close()
	hash, err := object.HashTar(ctx, file)
	if errors.Is(err, fault.Invalid) {
		err = fault.Invalid.Errorf("%s: %w", path, err).WithHint("a Path origin unpacks only a whole, uncompressed tar; " +
			"for one with repeated or absolute names, give object_hash (start with 64 zeros)")
	}
	return hash, err
}

func (p *pinner) Tools(c *recipe.Command, declared []string) (tools []recipe.Tool, err error) {
	program := c.Argv[0]
	if c.RunsInput() {
		program = ""
	}
	key := string(canon.MustMarshal(append([]string{program}, declared...)))
	if tools, known := p.tools[key]; known {
		return tools, nil
	}
	tools, err = host.Tools(p.ctx, p.hashes, declared, program, p.dir)
	p.tools[key] = tools
	return tools, err
}

func (p *pinner) Host() (_ string, err error) {
	if p.host == "" {
		p.host, err = host.Digest(p.ctx, p.hashes)
	}
	return p.host, err
}
