package object

// Kind is the type of an entry; its value is the letter that hashes and manifests use.
type Kind byte

// The kinds of entry.
const (
	File    Kind = 'f'
	Dir     Kind = 'd'
	Symlink Kind = 'l'
	Special Kind = '?' // a device, FIFO or socket
)

func (k Kind) String() string {
	switch k {
	case File:
		return "file"
	case Dir:
		return "directory"
	case Symlink:
		return "symlink"
	default:
		return "special file"
	}
}

// MarshalText implements encoding.TextMarshaler.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// MaxDepth is how many directories may lie inside one another.
const MaxDepth = 4096

// CanonicalTime is the time of all stored content, 1980-01-01 UTC, in nanoseconds since 1970.
const CanonicalTime int64 = 315532800e9
