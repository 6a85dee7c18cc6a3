package evaluator

import (
	"encoding/hex"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/blake3"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// Limits on what identifies an evaluator.
const (
	MaxNameBytes = 256

	maxFiles     = 256
	maxFileBytes = 64 << 20 // of a larger file, its size and this much of its start count
	digestBytes  = 16
)

// Identity is a command's fingerprint, with the files that it covers. It is safe for concurrent use.
type Identity struct {
	Fingerprint result.Fingerprint

	mu    sync.Mutex
	files []file
}

type file struct {
	namedFile
	info   os.FileInfo
	digest string
}

// Declare returns the identity of whatever goes by that name.
func Declare(name string) (*Identity, error) {
	text, err := canon.Marshal(name)
	if err != nil || name == "" || len(name) > MaxNameBytes {
		return nil, fault.Usage.Errorf("an evaluator's name is 1 to %d bytes of UTF-8", MaxNameBytes)
	}
	return &Identity{Fingerprint: result.Fingerprint{Name: name, Digest: digestOf(text)}}, nil
}

// Identify fingerprints a command: its arguments, and the content of the files that they name.
func Identify(argv []string) *Identity {
	id := &Identity{Fingerprint: result.Fingerprint{Files: map[string]string{}}}
	f := &id.Fingerprint
	for i, arg := range argv {
		f.Args = append(f.Args, strings.TrimSpace(flagOf(argv[max(i-1, 0)], arg)+" "+digestOf([]byte(arg))))
	}
	for _, named := range filesOf(argv) {
		one := file{namedFile: named}
		if len(id.files) < maxFiles && one.read() == nil && (one.input || one.info.Size() > 0) {
			id.files, f.Files[one.name] = append(id.files, one), one.digest
		}
	}
	f.Digest = digestOf(canon.MustMarshal(f))
	return id
}

// flagOf returns the long flag that an argument is or belongs to, or "". Only a plain name is safe to show.
func flagOf(previous, arg string) string {
	const maxFlagBytes = 40
	flag := previous
	if strings.HasPrefix(arg, "-") {
		flag, _, _ = strings.Cut(arg, "=")
	}
	if !strings.HasPrefix(flag, "--") || len(flag) > maxFlagBytes || strings.Trim(flag, "abcdefghijklmnopqrstuvwxyz-_") != "" {
		return ""
	}
	return flag
}

func digestOf(text []byte) string {
	sum := ref.Sum(text)
	return hex.EncodeToString(sum[:digestBytes])
}

func (f *file) read() error {
	content, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	hasher := blake3.New()
	_, _ = hasher.Write(canon.MustMarshal([]int64{info.Size()}))
	if _, err := io.Copy(hasher, io.LimitReader(content, maxFileBytes)); err != nil {
		return err
	}
	f.info, f.digest = info, hex.EncodeToString(hasher.Sum(nil)[:digestBytes])
	return nil
}

func (f *file) touched() bool {
	now, err := os.Stat(f.path)
	return err != nil || !os.SameFile(now, f.info) || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())
}

// Edited returns the name of a script or prompt that is no longer as it was fingerprinted, or "".
func (id *Identity) Edited() string {
	id.mu.Lock()
	defer id.mu.Unlock()
	for i := range id.files {
		f := &id.files[i]
		if !f.input || !f.touched() {
			continue
		}
		now := *f
		if now.read() != nil || now.digest != f.digest {
			return f.name
		}
		*f = now
	}
	return ""
}

// Written returns the other files that have changed since the last call. They are taken to be the command's own.
func (id *Identity) Written() (names []string) {
	id.mu.Lock()
	defer id.mu.Unlock()
	id.files = slices.DeleteFunc(id.files, func(f file) bool {
		written := !f.input && f.touched()
		if written {
			names = append(names, f.name)
		}
		return written
	})
	return names
}
