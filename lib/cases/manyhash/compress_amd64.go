package manyhash

import "github.com/klauspost/cpuid/v2"

func vectorised() bool { return cpuid.CPU.Has(cpuid.AVX512F) }

// compress runs each lane over its blocks and leaves its chaining value in l.value.
// Every lane reads that many blocks from its offset in data, whatever its length.
//
//go:noescape
func compress(l *lanes, data *byte, blocks int)
