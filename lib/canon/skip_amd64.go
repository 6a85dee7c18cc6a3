package canon

const wideSkip = true

// skipPlain passes, 16 bytes at a time, the bytes from i on at which nextSpecial would not stop.
// It returns the offset of one at which it would, or one from which fewer than 16 are left.
//
//go:noescape
func skipPlain(s []byte, i int, stop uint64) int
