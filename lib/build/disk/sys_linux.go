package disk

import "golang.org/x/sys/unix"

const noAtime = unix.O_NOATIME

func cloneFile(to, from int) error { return unix.IoctlFileClone(to, from) }
