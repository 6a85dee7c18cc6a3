package main

import (
	"cmp"
	"encoding/hex"
	"io"

	"github.com/zeebo/blake3"

	"bobr/lib/builds/inspect"
	"bobr/lib/tool"
)

var bytesVerb = &tool.Verb{
	Name:        "bytes",
	Args:        "[FILE...]",
	Summary:     "print the BLAKE3 digest of exact bytes",
	Description: "This is the digest by which datasets and run plans refer to their stored objects.",
	Examples:    []string{"bobr-hash bytes manifest.json", "printf abc | bobr-hash bytes - --field digest"},
	Run: func(c *tool.Call) (err error) {
		buf := make([]byte, 256<<10)
		for i := 0; err == nil && i < max(len(c.Args), 1); i++ {
			err = readWatched(c, c.Arg(i), func(_ string, r io.Reader) error {
				sum := blake3.New()
				size, err := io.CopyBuffer(sum, r, buf)
				if err != nil {
					return err
				}
				return c.Emit(bytesLine{inspect.PathOf(cmp.Or(c.Arg(i), "-")), hex.EncodeToString(sum.Sum(nil)), size})
			})
		}
		return err
	},
}

type bytesLine struct {
	inspect.Path
	Digest string `json:"digest"`
	Size   int64  `json:"byte_count"`
}
