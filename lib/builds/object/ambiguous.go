package object

import (
	"bytes"

	"bobr/lib/fault"
)

// executablePreimageLen is the size of what an executable's hash is taken of.
const executablePreimageLen = len(executablePrefix) + 8 + 32

// CheckUnambiguous refuses a non-executable file that would share its hash with
// an executable or, as the root of an object, with a directory. The store admits
// no such file, or it could stand in for the other.
func CheckUnambiguous(path string, head []byte, size int64, root bool) error {
	other := CollidesWith(head, size, root)
	if other == "" {
		return nil
	}
	return fault.Invalid.Errorf("%q cannot be stored: its bytes give it the same hash as %s", path, other).
		WithHint("store it inside an archive, or make it executable")
}

// CollidesWith names what a plain file could pass for, or is "". It is the test behind CheckUnambiguous.
func CollidesWith(head []byte, size int64, root bool) string {
	switch {
	case size == int64(executablePreimageLen) && bytes.HasPrefix(head, []byte(executablePrefix)):
		return "an executable"
	case root && bytes.HasPrefix(head, []byte(dirPrefix)):
		return "a directory"
	default:
		return ""
	}
}
