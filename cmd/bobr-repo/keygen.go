package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/repo/publisher"
	"bobr/lib/tool"
)

var keygenVerb = &tool.Verb{
	Name:        "keygen",
	Args:        "FILE",
	Summary:     "make a signing key in FILE, and its public key in FILE.pub",
	Description: "The key is Ed25519, in PEM. Neither file is ever overwritten. Use one key for each repository.",
	Examples:    []string{"bobr-repo keygen ci.key"},
	Flags:       []cli.Flag{&cli.StringFlag{Name: "public-key", Usage: "write the public key to `FILE` instead"}},
	Run: func(c *tool.Call) error {
		pair, err := publisher.GenerateKey(c.Arg(0), cmp.Or(c.String("public-key"), c.Arg(0)+".pub"))
		if err != nil {
			return err
		}
		return c.Emit(pair)
	},
}
