package repoformat

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"

	"bobr/lib/builds/object"
)

// The tar profile is coded by hand: archive/tar writes PAX records or the GNU
// magic, and on reading hides the extensions that the profile forbids.

const blockLen = 512

// Entry types.
const (
	typeFile       = '0'
	typeSymlink    = '2'
	typeDir        = '5'
	typeLongPath   = 'L'
	typeLongTarget = 'K'
)

const (
	tarMagic      = "ustar\x0000"
	longEntryName = "././@LongLink"
	canonicalTime = object.CanonicalTime / 1e9
	nameLen       = 100
	prefixLen     = 155
	// octalSizeLimit is the first size that 11 octal digits cannot hold.
	octalSizeLimit = 1 << 33
)

type block [blockLen]byte

func (b *block) name() []byte     { return b[0:100] }
func (b *block) mode() []byte     { return b[100:108] }
func (b *block) uid() []byte      { return b[108:116] }
func (b *block) gid() []byte      { return b[116:124] }
func (b *block) size() []byte     { return b[124:136] }
func (b *block) mtime() []byte    { return b[136:148] }
func (b *block) checksum() []byte { return b[148:156] }
func (b *block) kind() *byte      { return &b[156] }
func (b *block) target() []byte   { return b[157:257] }
func (b *block) magic() []byte    { return b[257:265] }
func (b *block) devMajor() []byte { return b[329:337] }
func (b *block) devMinor() []byte { return b[337:345] }
func (b *block) prefix() []byte   { return b[345:500] }

func (b *block) sum() (sum int64) {
	for _, c := range b {
		sum += int64(c)
	}
	for _, c := range b.checksum() {
		sum += ' ' - int64(c)
	}
	return sum
}

// tarHeader is a header block; its path and target fit their fields.
type tarHeader struct {
	kind         byte
	path, target string
	mode, size   int64
}

func (h tarHeader) encode(b *block) {
	*b = block{}
	prefix, name, _ := splitPath(h.path)
	copy(b.prefix(), prefix)
	copy(b.name(), name)
	copy(b.target(), h.target)
	copy(b.magic(), tarMagic)
	*b.kind() = h.kind
	putOctal(b.mode(), h.mode)
	putOctal(b.uid(), 0)
	putOctal(b.gid(), 0)
	putOctal(b.mtime(), canonicalTime)
	if h.size < octalSizeLimit {
		putOctal(b.size(), h.size)
	} else {
		b.size()[0] = 0x80
		binary.BigEndian.PutUint64(b.size()[4:], uint64(h.size))
	}
	putOctal(b.checksum()[:7], b.sum())
	b.checksum()[7] = ' '
}

func (b *block) decode() (tarHeader, error) {
	ok := true
	octal := func(field []byte) int64 {
		value, valid := parseOctal(field)
		ok = ok && valid
		return value
	}
	text := func(field []byte) string {
		value, padding, _ := bytes.Cut(field, []byte{0})
		ok = ok && isZero(padding)
		return string(value)
	}
	if string(b.magic()) != tarMagic {
		return tarHeader{}, invalid("a tar header lacks the ustar magic")
	}
	if octal(b.checksum()) != b.sum() {
		return tarHeader{}, invalid("a tar header has a wrong checksum")
	}
	h := tarHeader{kind: *b.kind(), path: text(b.name()), target: text(b.target()), mode: octal(b.mode())}
	if prefix := text(b.prefix()); prefix != "" {
		h.path = prefix + "/" + h.path
	}
	for _, ignored := range [][]byte{b.uid(), b.gid(), b.mtime()} {
		octal(ignored)
	}
	for _, device := range [][]byte{b.devMajor(), b.devMinor()} {
		if !isBlank(device) {
			octal(device)
		}
	}
	if size := b.size(); size[0] == 0x80 && isZero(size[1:4]) {
		h.size = int64(binary.BigEndian.Uint64(size[4:]))
		ok = ok && h.size >= octalSizeLimit
	} else {
		h.size = octal(size)
	}
	if !ok {
		return tarHeader{}, invalid("the tar header of %q has a malformed field", h.path)
	}
	return h, nil
}

// splitPath divides a path between the prefix and name fields, if it fits them.
func splitPath(path string) (prefix, name string, fits bool) {
	if len(path) <= nameLen {
		return "", path, true
	}
	slash := strings.LastIndexByte(path[:min(len(path), prefixLen+1)], '/')
	if slash < 0 || len(path)-slash-1 > nameLen {
		return "", "", false
	}
	return path[:slash], path[slash+1:], true
}

func putOctal(field []byte, value int64) {
	digits := field[:len(field)-1]
	for i := len(digits) - 1; i >= 0; i, value = i-1, value>>3 {
		digits[i] = '0' + byte(value&7)
	}
}

func parseOctal(field []byte) (int64, bool) {
	digits := bytes.TrimRight(bytes.TrimLeft(field, " "), "\x00 ")
	value, err := strconv.ParseUint(string(digits), 8, 63)
	return int64(value), err == nil
}

func isZero(data []byte) bool  { return len(bytes.TrimLeft(data, "\x00")) == 0 }
func isBlank(data []byte) bool { return len(bytes.TrimLeft(data, "\x00 ")) == 0 }

func padding(size int64) int64 { return -size & (blockLen - 1) }
