package manyhash

import "golang.org/x/sys/cpu"

func vectorised() bool { return cpu.X86.HasAVX512F }

// compress runs each lane over its blocks and leaves its chaining value in l.value.
// Every lane reads that many blocks from its offset in data, whatever its length.
//
//go:noescape
func compress(l *lanes, data *byte, blocks int)
