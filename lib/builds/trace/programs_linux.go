package trace

import (
	"bytes"
	"encoding/binary"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
)

// execute notes a program, and the interpreters that the kernel will open for it without a call.
func (o *observer) execute(c *call, dirfd int, name string) {
	const maxInterpreters = 6
	for depth := 0; depth < maxInterpreters; depth++ {
		at, ok := o.resolve(c, dirfd, name, follow|opening)
		if !ok {
			return
		}
		if at.now.Kind != object.File || !object.Executable(at.now.Mode) {
			o.note(at, Examined)
			return
		}
		o.note(at, Read)
		for _, program := range []string{path.Base(name), path.Base(at.Real)} {
			if !slices.Contains(o.Programs, program) {
				o.Programs = append(o.Programs, program)
			}
		}
		if at.now.Mode&(unix.S_ISUID|unix.S_ISGID) != 0 {
			o.refuse(UnknownCall, at.path+" is a set-id program")
		}
		interpreter, script, err := interpreterOf(at.Real)
		if err != nil {
			o.refuse(Unreadable, at.path)
		}
		o.RanScript = o.RanScript || script
		if interpreter == "" {
			return
		}
		dirfd, name = unix.AT_FDCWD, interpreter
	}
}

// interpreterOf returns the program after "#!", or an ELF file's loader, or "".
func interpreterOf(program string) (interpreter string, script bool, err error) {
	file, err := os.Open(program)
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	read := func(offset uint64, size int) []byte { // short or unreadable content reads as zeros, and will not run
		buf := make([]byte, size)
		_, _ = file.ReadAt(buf, int64(offset))
		return buf
	}
	const headBytes = 256 // all that the kernel reads of a script
	head := read(0, headBytes)
	if line, found := bytes.CutPrefix(head, []byte("#!")); found {
		line = bytes.TrimLeft(line, " \t")
		if end := bytes.IndexAny(line, " \t\n\x00"); end >= 0 {
			line = line[:end]
		}
		return string(line), true, nil
	}
	if !bytes.HasPrefix(head, []byte("\x7fELF\x02\x01")) { // a 32-bit program is refused at its first call
		return "", true, nil // the shell runs it
	}
	// The offsets are those of Elf64_Ehdr and Elf64_Phdr. debug/elf would read the sections too.
	const headerBytes, typeInterpreter = 56, 3
	order := binary.LittleEndian
	for header := range slices.Chunk(read(order.Uint64(head[32:]), headerBytes*int(order.Uint16(head[56:]))), headerBytes) {
		if order.Uint32(header) == typeInterpreter {
			return unix.ByteSliceToString(read(order.Uint64(header[8:]), int(min(order.Uint64(header[32:]), unix.PathMax)))), false, nil
		}
	}
	return "", false, nil
}

// isLoaderCache reports whether an open is the dynamic loader's of its cache. It notes
// the names of the libraries that the loader opens afterwards, from the same instruction.
func (o *observer) isLoaderCache(c *call, name string) bool {
	if name == LoaderCache && (o.loaderOpens[c.address] || inLoader(c)) {
		o.loaderOpens[c.address] = true
		return true
	}
	if library := path.Base(name); o.loaderOpens[c.address] && !slices.Contains(o.Libraries, library) {
		o.Libraries = append(o.Libraries, library)
	}
	return false
}

// inLoader reports whether the call comes from the loader, which lies above the libraries that it maps.
func inLoader(c *call) bool {
	const tagLoaderBase, loaderBytes = 7, 256 << 10
	vector, _ := os.ReadFile(c.proc("auxv"))
	for ; len(vector) >= 16; vector = vector[16:] {
		if binary.NativeEndian.Uint64(vector) == tagLoaderBase {
			base := binary.NativeEndian.Uint64(vector[8:])
			return base != 0 && c.address-base < loaderBytes
		}
	}
	return false
}
