package main

import (
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/repo/publisher"
	"bobr/lib/builds/repo/reader"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var (
	repositoryFlag = &cli.StringFlag{Name: "repository", Usage: "`WHERE` it is kept: s3://bucket[/prefix], reached through the standard AWS configuration, or a directory"}
	masterURLFlag  = &cli.StringFlag{Name: "master-url", Usage: "the `URL` at which readers find the master; beside --repository it only selects the directory in --cache"}
	trustedKeyFlag = &cli.StringSliceFlag{Name: "trusted-key", Usage: "public key `FILE` that may have signed the current master; repeatable"}
	caBundleFlag   = &cli.StringFlag{Name: "ca-bundle", Usage: "PEM `FILE` of certificates to trust beside the system's"}
	cacheFlag      = &cli.StringFlag{Name: "cache", Usage: "`DIR` that keeps metadata between runs, and lets a rollback be noticed"}
	soleWriterFlag = &cli.BoolFlag{Name: "assume-single-writer", Usage: "go on, without a lock, on a server that does not honour conditional writes"}
)

func require(c *tool.Call, flags ...string) error {
	for _, flag := range flags {
		if !c.IsSet(flag) || c.Value(flag) == "" {
			return fault.Usage.Errorf("--%s is required", flag)
		}
	}
	return nil
}

// access is what a verb does to a repository, and so which of the flags above it has.
type access int

const (
	creating access = iota
	reading
	writing
)

// withRepository prints what use returns for the repository that the flags describe.
func withRepository[Result any](c *tool.Call, access access, use func(*publisher.Repository) (Result, error)) error {
	options := publisher.Options{Repository: c.String(repositoryFlag.Name), CABundle: c.String(caBundleFlag.Name)}
	if access != creating {
		keys, err := reader.LoadKeys(c.StringSlice(trustedKeyFlag.Name))
		if err != nil {
			return err
		}
		options.Keys, options.MasterURL, options.Cache = keys, c.String(masterURLFlag.Name), c.String(cacheFlag.Name)
	}
	if access == writing {
		options.AssumeSingleWriter = c.Bool(soleWriterFlag.Name)
	}
	repository, err := publisher.Open(options)
	if err != nil {
		return err
	}
	defer repository.Close()
	result, err := use(repository)
	if err != nil {
		return err
	}
	return c.Emit(result)
}

// duration reads a flag in which a bare number means seconds.
func duration(c *tool.Call, flag string) (time.Duration, error) {
	text := c.String(flag)
	if text != "" && strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	return tool.ParseAge(flag, text)
}
