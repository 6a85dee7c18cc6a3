package catalog

// F_OFD_SETLK and F_OFD_GETLK, which x/sys does not list for macOS.
const (
	setDescriptionLock = 90
	getDescriptionLock = 92
)
