package recipe

// BuildFingerprint is the text whose hash is the node's key.
func (n *Node) BuildFingerprint() []byte { return n.appendBuildFingerprint(nil) }
