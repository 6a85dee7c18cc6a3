//go:build !amd64

package manyhash

func vectorised() bool { return false }

func compress(*lanes, *byte, int) { panic("manyhash: no vector code for this processor") }
