// Package pin makes requests of recipe files. It hashes local sources, tools and
// the host, so that from there on keys are a function of the request alone.
package pin

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"bobr/lib/builds/builder/host"
	"bobr/lib/builds/builder/table"
	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/statcache"
	"bobr/lib/fault"
)

// File returns a recipe file, given as JSON text, as a request. Its relative paths start from dir.
// Given goals, the request holds only what they reach.
func File(ctx context.Context, document []byte, name, dir string, hashes *statcache.Cache, goals ...string) ([]byte, error) {
	file, err := parse(ctx, document, name, dir, hashes)
	if err != nil {
		return nil, err
	}
	return file.Pin(goals...)
}

// Plan plans a recipe that the user never saw, so that its errors name no file. Its relative paths start from the working directory.
func Plan(ctx context.Context, document []byte, hashes *statcache.Cache) (*recipe.Plan, error) {
	file, err := parse(ctx, document, "", ".", hashes)
	if err != nil {
		return nil, err
	}
	return file.Plan()
}

func parse(ctx context.Context, document []byte, name, dir string, hashes *statcache.Cache) (*recipe.Request, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		// Origins are joined to it as text, so ".." must lead where the kernel would go.
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	return recipe.ParseFile(document, name, table.Kinds(), &pinner{ctx: ctx, dir: dir, hashes: hashes})
}

// pinner hashes each thing once, however many nodes name it.
type pinner struct {
	ctx     context.Context
	dir     string
	hashes  *statcache.Cache
	answers sync.Map
}

// once returns what compute gives the first time that it is asked for this key.
func once[T any](p *pinner, key any, compute func() (T, error)) (T, error) {
	answer, known := p.answers.Load(key)
	if !known {
		answer, _ = p.answers.LoadOrStore(key, sync.OnceValues(compute))
	}
	return answer.(func() (T, error))()
}

func (p *pinner) Dir() string { return p.dir }

func (p *pinner) Source(origin *recipe.PathOrigin) (object.Hash, error) {
	return once(p, *origin, func() (object.Hash, error) {
		if origin.Unpack {
			return hashTar(p.ctx, origin.Path)
		}
		return p.hashes.Hash(p.ctx, origin.Path)
	})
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

func (p *pinner) Tools(program string, declared []string) ([]recipe.Tool, error) {
	key := [2]string{program, strings.Join(declared, "\x00")}
	return once(p, key, func() ([]recipe.Tool, error) { return host.Tools(p.ctx, p.hashes, declared, program, p.dir) })
}

func (p *pinner) Host() (string, error) {
	return once(p, "host", func() (string, error) { return host.Digest(p.ctx, p.hashes) })
}
