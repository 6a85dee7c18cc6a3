//go:build !amd64

package canon

const wideSkip = false

func skipPlain(_ []byte, i int, _ uint64) int { return i }
