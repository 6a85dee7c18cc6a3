// Package host turns what a Command takes from this machine into hashes: the installed system,
// and the tools that it declares. With a stat cache, neither reads an unchanged file.
package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"bobr/lib/builds/object"
	"bobr/lib/builds/statcache"
	"bobr/lib/fault"
)

// Digest identifies the release of the operating system, its installed packages, and which of
// them were chosen to answer to names such as cc, java and libblas.so.
func Digest(ctx context.Context, cache *statcache.Cache) (string, error) {
	return digest(ctx, cache, "")
}

func digest(ctx context.Context, cache *statcache.Cache, root string) (string, error) {
	release, err := hashFirst(ctx, cache, root, "/etc/os-release", "/usr/lib/os-release")
	if err != nil {
		return "", err
	}
	// The release names the system's own package manager, but others can be installed beside it
	// with an empty list, so every list counts.
	sum, known := sha256.New(), false
	sum.Write(append([]byte("bobr:host:v1\x00"), release[:]...))
	for _, places := range [][]string{
		{"/var/lib/dpkg/status"},
		{"/lib/apk/db/installed"},
		{"/usr/lib/sysimage/rpm/rpmdb.sqlite", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages.db", "/var/lib/rpm/Packages"},
		{"/var/lib/pacman/local"},
	} {
		list, err := hashFirst(ctx, cache, root, places...)
		if err != nil {
			return "", err
		}
		sum.Write(list[:])
		known = known || !list.IsZero()
	}
	if !known {
		return "", fault.Invalid.Errorf("this system has no package list of dpkg, apk, rpm or pacman, so an upgrade would go unnoticed").
			WithHint(`declare the compilers and libraries as tools, and pass --host any (in a recipe, "host": "any")`)
	}
	chosen, err := cache.HashLinks(ctx, root+"/etc/alternatives")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("identifying the host: %w", err)
	}
	sum.Write(chosen[:])
	return object.Digest(sum.Sum(nil)).String(), nil
}

// hashFirst hashes the first of the paths that exists. It is zero if none does.
func hashFirst(ctx context.Context, cache *statcache.Cache, root string, paths ...string) (object.Hash, error) {
	for _, path := range paths {
		switch hash, err := cache.Hash(ctx, root+path); {
		case err == nil:
			return hash, nil
		case !errors.Is(err, fs.ErrNotExist):
			return hash, fmt.Errorf("identifying the host: %w", err)
		}
	}
	return object.Hash{}, nil
}
