package blob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// IDFile holds a directory owner's random id, which lets the directory move.
const IDFile = ".bobr-owner"

// Owner is the bucket prefix or directory behind one alias. It is safe for concurrent use.
type Owner struct {
	storage  *Storage
	config   ownerConfig
	unusable error          // such as an unset variable, reported only if the alias is needed
	driver   objstore.Store // as opened
	store    objstore.Store // as wrapped

	binding atomic.Pointer[ref.Binding]
	probed  atomic.Bool
}

// Alias returns the owner's name in references.
func (o *Owner) Alias() string { return o.config.Alias }

// IsDirectory reports whether the owner's objects are local files.
func (o *Owner) IsDirectory() bool { return o.config.Provider == providerDir }

// Concurrency is that of the owner's Storage.
func (o *Owner) Concurrency() int { return o.storage.Concurrency() }

// Binding returns the hash of the owner's place. A directory must have been established.
func (o *Owner) Binding(context.Context) (ref.Binding, error) {
	if known := o.binding.Load(); known != nil {
		return *known, nil
	}
	preimage, err := o.config.bindingPreimage()
	if err != nil {
		return "", err
	}
	binding := ref.Binding(ref.Sum(preimage).String())
	o.binding.Store(&binding)
	return binding, nil
}

// Establish is Binding for a writer. It sets up a new directory, but only while
// aliasInUse says that the catalog has no row of this alias: otherwise a volume
// that is not mounted would become a second owner.
func (o *Owner) Establish(ctx context.Context, aliasInUse func(context.Context) (bool, error)) (ref.Binding, error) {
	binding, err := o.Binding(ctx)
	if !errors.Is(err, errNoID) {
		return binding, err
	}
	inUse, err := aliasInUse(ctx)
	if err != nil {
		return "", err
	}
	if !inUse {
		if err := createID(o.config.Path); err != nil {
			return "", fmt.Errorf("setting up storage %s: %w", o.Alias(), err)
		}
	}
	return o.Binding(ctx) // another process may have been first
}

func createID(dir string) error {
	if err := durable.MakeRoot(dir, 0o777); err != nil {
		return err
	}
	err := durable.CreateFile(filepath.Join(dir, IDFile), []byte(uuid.NewString()+"\n"), 0o444)
	if errors.Is(err, fs.ErrExist) {
		return durable.Flush(dir)
	}
	return err
}

// CheckBinding refuses an owner that is no longer the place that was recorded.
func (o *Owner) CheckBinding(ctx context.Context, recorded ref.Binding) error {
	binding, err := o.Binding(ctx)
	switch {
	case err != nil || binding == recorded:
		return err
	case o.IsDirectory():
		return fault.Invalid.Errorf("storage %s has changed: %s is not the place that this was stored in", o.Alias(), o.config.Path).
			WithHint("point the alias at its original place, and give a new place a new alias")
	}
	return fault.Invalid.Errorf("the settings of storage %s in %s have changed since this was stored", o.Alias(), o.config.file).
		WithHint("restore provider, alias, bucket, prefix, region, endpoint and path_style exactly as they were written; give a new place a new alias")
}

var errNoID = errors.New("it has no " + IDFile)

// bindingPreimage has its members in a fixed order, which is not the canonical one.
func (c ownerConfig) bindingPreimage() ([]byte, error) {
	provider, alias := canon.String(c.Provider), canon.String(c.Alias)
	if c.Provider == providerDir {
		id, err := c.readID()
		return fmt.Appendf(nil, `{"provider":%s,"alias":%s,"id":%s}`, provider, alias, canon.String(id)), err
	}
	return fmt.Appendf(nil, `{"provider":%s,"alias":%s,"bucket":%s,"prefix":%s,"region":%s,"endpoint":%s,"path_style":%t}`,
		provider, alias, canon.String(c.Bucket), canon.String(c.Prefix), canon.String(c.Region), canon.MustMarshal(c.Endpoint), c.PathStyle), nil
}

func (c ownerConfig) readID() (string, error) {
	path := filepath.Join(c.Path, IDFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.Invalid.Errorf("%s is not the directory of storage %s: %w", c.Path, c.Alias, errNoID).
			WithHint("mount its volume, or correct the path; if it is lost for good, use a new alias or a new catalog")
	}
	if err != nil {
		return "", fmt.Errorf("storage %s: %w", c.Alias, err)
	}
	id := strings.TrimSpace(string(data))
	if uuid.Validate(id) != nil {
		return "", fault.Corrupt.Errorf("%s does not hold an id", path).WithHint("restore it from a backup")
	}
	return id, nil
}
