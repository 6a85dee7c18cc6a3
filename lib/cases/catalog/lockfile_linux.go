package catalog

import "golang.org/x/sys/unix"

const (
	setDescriptionLock = unix.F_OFD_SETLK
	getDescriptionLock = unix.F_OFD_GETLK
)
