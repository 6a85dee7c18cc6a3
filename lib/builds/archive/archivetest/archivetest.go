// Package archivetest writes archives for tests and describes what came out of them.
package archivetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Member is a tar header and its content.
type Member struct {
	tar.Header
	Text string
}

// File is a regular file of mode 0644.
func File(name, text string) Member {
	return Member{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(text))}, text}
}

// Dir is a directory of mode 0755.
func Dir(name string) Member { return Other(tar.TypeDir, name, "").With(0, 0, 0o755) }

// Symlink is a symbolic link.
func Symlink(name, target string) Member { return Other(tar.TypeSymlink, name, target) }

// Link is a hard link.
func Link(name, target string) Member { return Other(tar.TypeLink, name, target) }

// Other is a member of any type without content.
func Other(flag byte, name, target string) Member {
	return Member{Header: tar.Header{Typeflag: flag, Name: name, Linkname: target}}
}

// With gives the member an owner and a mode.
func (m Member) With(uid, gid int, mode int64) Member {
	m.Uid, m.Gid, m.Mode = uid, gid, mode
	return m
}

// Tar writes the members in order.
func Tar(t testing.TB, members ...Member) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		err := w.WriteHeader(&m.Header)
		if err == nil {
			_, err = w.Write([]byte(m.Text))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Gzip compresses data.
func Gzip(t testing.TB, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Describe lists what is below dir on one line, as in "bin/ bin/run*=text link->target".
func Describe(t testing.TB, dir string) string {
	t.Helper()
	var entries []string
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir && info.IsDir() {
			return err
		}
		entry := strings.TrimPrefix(strings.TrimPrefix(path, dir), "/")
		var text []byte
		switch {
		case info.IsDir():
			entry += "/"
		case info.Mode().Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(path)
			entry += "->" + target
		case info.Mode()&0o111 != 0:
			entry += "*"
			fallthrough
		default:
			text, err = os.ReadFile(path)
			entry += "=" + strings.TrimSpace(string(text))
		}
		entries = append(entries, entry)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(entries, " ")
}
