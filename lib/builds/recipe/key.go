package recipe

import (
	"crypto/sha256"
	"runtime"
	"slices"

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

// appendFingerprintHead appends what both fingerprints share, up to the first input.
// Tags, version tokens and input names never need escaping.
func (n *Node) appendFingerprintHead(b []byte) []byte {
	const perInput, rest = 112, 256
	b = slices.Grow(b, len(n.Inputs)*perInput+rest)
	b = append(append(b, `{"builder_tag":"`...), n.Tag...)
	b = append(append(b, `","builder_version":"`...), n.Version...)
	b = n.ConfigDigest.AppendHex(append(b, `","config":"`...))
	return append(b, `","inputs":[`...)
}

// appendBuildFingerprint needs the keys of the node's inputs.
func (n *Node) appendBuildFingerprint(b []byte) []byte {
	b = n.appendFingerprintHead(b)
	for i, input := range n.Inputs {
		if i > 0 {
			b = append(b, ',')
		}
		b = input.Node.Key.AppendHex(append(b, `{"build_key":"`...))
		b = append(append(append(b, `","name":"`...), input.Name...), `"}`...)
	}
	return append(b, `],"schema":"bobr-build-invocation-v5"}`...)
}

// ReuseKey is the key of a builder applied to these objects, one for each of its Inputs.
func (n *Node) ReuseKey(inputs []object.Hash) object.ReuseKey {
	b := n.appendFingerprintHead(nil)
	for i, input := range n.Inputs {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(b, `{"name":"`...), input.Name...)
		b = append(inputs[i].AppendHex(append(b, `","object_hash":"`...)), `"}`...)
	}
	return sha256.Sum256(append(b, `],"schema":"bobr-build-reuse-invocation-v5"}`...))
}

// Seed is the reproducible random value of a build.
func Seed(key object.ReuseKey) object.Digest {
	return sha256.Sum256(append([]byte("bobr-build-seed\x00"), key[:]...))
}
