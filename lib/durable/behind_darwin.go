package durable

// WriteBehind does nothing here.
func WriteBehind(_ int, _, _ int64) {}
