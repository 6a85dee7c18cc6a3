package recipe

import (
	"crypto/sha256"
	"io"
	"runtime"

	"bobr/lib/builds/object"
)

// Arch is this machine's architecture as version tokens spell it.
func Arch() string {
	switch runtime.GOARCH {
	case "amd64":
		return "x86_64"
	case "arm64":
		return "aarch64"
	case "386":
		return "x86"
	case "ppc64", "ppc64le":
		return "powerpc64"
	case "loong64":
		return "loongarch64"
	}
	return runtime.GOARCH
}

// fingerprinter writes the JSON whose hash is a key. A node may have a million
// inputs, so the text is written a piece at a time, into a buffer that is reused.
// Tags, version tokens and input names never need escaping.
type fingerprinter struct{ buf []byte }

func (f *fingerprinter) write(w io.Writer, n *Node, schema string, appendInput func(b []byte, i int) []byte) {
	const piece = 8 << 10
	b := append(append(f.buf[:0], `{"builder_tag":"`...), n.Tag...)
	b = append(append(b, `","builder_version":"`...), n.Version...)
	b = n.ConfigDigest.AppendHex(append(b, `","config":"`...))
	b = append(b, `","inputs":[`...)
	for i := range n.Inputs {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendInput(b, i)
		if len(b) >= piece {
			_, _ = w.Write(b) // a hash never fails
			b = b[:0]
		}
	}
	f.buf = append(append(append(b, `],"schema":"`...), schema...), `"}`...)
	_, _ = w.Write(f.buf)
}

// writeBuild needs the keys of the node's inputs.
func (f *fingerprinter) writeBuild(w io.Writer, n *Node) {
	f.write(w, n, "bobr-build-invocation-v5", func(b []byte, i int) []byte {
		b = n.Inputs[i].Node.Key.AppendHex(append(b, `{"build_key":"`...))
		return append(append(append(b, `","name":"`...), n.Inputs[i].Name...), `"}`...)
	})
}

// ReuseKey is the key of a builder applied to these objects, one for each of its Inputs.
func (n *Node) ReuseKey(inputs []object.Hash) object.ReuseKey {
	sum, f := sha256.New(), fingerprinter{make([]byte, 0, 512)}
	f.write(sum, n, "bobr-build-reuse-invocation-v5", func(b []byte, i int) []byte {
		b = append(append(b, `{"name":"`...), n.Inputs[i].Name...)
		return append(inputs[i].AppendHex(append(b, `","object_hash":"`...)), `"}`...)
	})
	return object.ReuseKey(sum.Sum(nil))
}

// Seed is the reproducible random value of a build.
func Seed(key object.ReuseKey) object.Digest {
	return sha256.Sum256(append([]byte("bobr-build-seed\x00"), key[:]...))
}
