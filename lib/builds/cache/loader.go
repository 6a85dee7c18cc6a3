package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/trace"
)

// loaderState is what the dynamic loader's cache says of some libraries. The
// file as a whole changes whenever any library is installed.
func loaderState(libraries []string) state {
	data := mapLoaderCache()
	defer unix.Munmap(data) //nolint:errcheck // it fails only if nothing was mapped
	entries, ok := loaderEntries(data, libraries)
	if !ok {
		entries = data
	}
	sum := sha256.Sum256(entries)
	return state(sum[:])
}

// mapLoaderCache maps the cache as the loader does: it is only ever replaced whole. An absent one knows no library.
func mapLoaderCache() (data []byte) {
	fd, err := unix.Open(trace.LoaderCache, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil {
		data, _ = unix.Mmap(fd, 0, int(stat.Size), unix.PROT_READ, unix.MAP_PRIVATE)
	}
	_ = unix.Close(fd)
	return data
}

// loaderEntries picks the entries with those names from glibc's struct cache_file_new, which may follow an older table.
func loaderEntries(data []byte, libraries []string) (picked []byte, ok bool) {
	const headerBytes, entryBytes, countOffset = 48, 24, 20
	start := bytes.Index(data, []byte("glibc-ld.so.cache1.1"))
	if start < 0 || len(data)-start < headerBytes {
		return nil, false
	}
	data = data[start:]
	count := int(binary.NativeEndian.Uint32(data[countOffset:]))
	if count > (len(data)-headerBytes)/entryBytes {
		return nil, false
	}
	stringAt := func(offset []byte) []byte {
		text, _, _ := bytes.Cut(data[min(len(data), int(binary.NativeEndian.Uint32(offset))):], []byte{0})
		return text
	}
	wanted := make(map[string]bool, len(libraries))
	for _, library := range libraries {
		wanted[library] = true
	}
	for i := range count {
		// An entry is its flags, the offsets of its name and its path, and its hardware needs.
		entry := data[headerBytes+i*entryBytes:][:entryBytes]
		if name := stringAt(entry[4:]); wanted[string(name)] {
			picked = append(append(picked, entry[:4]...), entry[12:]...)
			picked = append(append(append(append(picked, name...), 0), stringAt(entry[8:])...), 0)
		}
	}
	return picked, true
}
