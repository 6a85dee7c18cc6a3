package recipe

import "strings"

// BuildFingerprint is the text whose hash is the node's key.
func (n *Node) BuildFingerprint() string {
	var text strings.Builder
	new(fingerprinter).writeBuild(&text, n)
	return text.String()
}
