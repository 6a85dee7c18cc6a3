package statcache

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"bobr/lib/builds/disk"
	"bobr/lib/observe"
)

// Note is the place for something that this very program worked out from its
// input. There are 256 places, so a note lasts until another takes its own.
type Note struct {
	file string
	key  []byte
}

// Note returns the place for what follows from these inputs, or nil if nothing can be remembered.
func (c *Cache) Note(inputs ...[]byte) *Note {
	program, err := os.Executable()
	if c == nil || err != nil {
		return nil
	}
	stat, err := disk.At(program).Stat()
	if err != nil {
		return nil
	}
	sum := sha256.New()
	fmt.Fprintln(sum, stat.Dev, stat.Ino, stat.Size, stat.Mtime, stat.Ctime)
	for _, input := range inputs {
		fmt.Fprintln(sum, len(input))
		sum.Write(input)
	}
	key := sum.Sum(nil)
	return &Note{filepath.Join(c.dir, fmt.Sprintf("note-%02x", key[0])), key}
}

// seal ties a note's text to its inputs, and shows damage.
func (n *Note) seal(text []byte) []byte {
	sum := sha256.Sum256(bytes.Join([][]byte{n.key, text}, nil))
	return sum[:]
}

// Read returns what was written for the same inputs, or nil.
func (n *Note) Read() []byte {
	if n == nil {
		return nil
	}
	data, _ := os.ReadFile(n.file)
	if len(data) < sha256.Size || !bytes.Equal(data[:sha256.Size], n.seal(data[sha256.Size:])) {
		return nil
	}
	return data[sha256.Size:]
}

// Write remembers text if it can.
func (n *Note) Write(ctx context.Context, text []byte) {
	if n == nil {
		return
	}
	if err := writePrivate(n.file, append(n.seal(text), text...)); err != nil {
		observe.Tracef(ctx, "a note is not remembered: %v", err)
	}
}
