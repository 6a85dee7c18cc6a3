package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"bobr/lib/builds/idmap"
	"bobr/lib/builds/repo/publisher"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/store"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var prepareVerb = &tool.Verb{
	Name:    "prepare",
	Args:    "[NAME...]",
	Summary: "upload named results and write a candidate for publish",
	Description: "Each NAME is a ref, a hash or a prefix of one. It goes with its content and the keys that map to it, " +
		"and never with what it was built from. Readers see nothing until the candidate is published. " +
		"If the master already says it all, the result is unchanged and no file is written; lost keys are uploaded either way. " +
		"An earlier candidate at --output is removed first.",
	Examples: []string{
		"bobr-repo prepare --repository s3://team-cache --trusted-key ci.key.pub --output candidate.cbor app",
		"bobr-build.sh | bobr-repo prepare --repository /srv/cache --trusted-key ci.key.pub --output candidate.cbor",
	},
	Chains: true,
	Flags: []cli.Flag{
		tool.StoreFlag, repositoryFlag, trustedKeyFlag,
		&cli.StringFlag{Name: "output", Usage: "write the candidate to `FILE`"},
		&cli.BoolFlag{Name: "built", Usage: "take every result of a builder and of the command cache, but no Source"},
		&cli.BoolFlag{Name: "all", Usage: "take the whole store, Sources too"},
		&cli.BoolFlag{Name: "append", Usage: "merge into the active slot (the default)"},
		&cli.BoolFlag{Name: "add-slot", Usage: "seal the active slot and start a new one"},
		&cli.BoolFlag{Name: "rotate", Usage: "start a new slot and retire the oldest current one"},
		&cli.StringFlag{Name: "retention", Value: "24h", Usage: "keep a retired slot for `AGE`, such as 90m or 7d"},
		&cli.StringFlag{Name: "max-size", Usage: "drop the oldest results if the current slots would take more than `SIZE`, such as 20G"},
		&cli.StringFlag{Name: "data-base-url", Usage: "https `URL` of the data, fixed by the first publication (default: beside the master)"},
		&cli.BoolFlag{Name: "no-packs", Usage: "store no second copy of small files and cached commands; readers then fetch each singly"},
		masterURLFlag, cacheFlag, caBundleFlag, soleWriterFlag,
	},
	Run: func(c *tool.Call) error {
		plan, err := planOf(c)
		if err = cmp.Or(require(c, "repository", "trusted-key", "output"), err, checkOutput(c.String("output"))); err != nil {
			return err
		}
		if err := dropCandidate(c.String("output")); err != nil {
			return err
		}
		return idmap.Run(c.Ctx, nil, func(ctx context.Context) error {
			return withRepository(c, writing, func(r *publisher.Repository) (publisher.Preparation, error) { return prepare(ctx, c, r, plan) })
		})
	},
}

func planOf(c *tool.Call) (plan publisher.Plan, err error) {
	plan.All, plan.Built, plan.NoPacks, plan.DataBaseURL = c.Bool("all"), c.Bool("built"), c.Bool("no-packs"), c.String("data-base-url")
	for _, action := range []repoformat.Action{repoformat.Append, repoformat.AddSlot, repoformat.Rotate} {
		if c.Bool(string(action)) && plan.Action != "" {
			return plan, fault.Usage.Errorf("--%s and --%s exclude each other", plan.Action, action)
		} else if c.Bool(string(action)) {
			plan.Action = action
		}
	}
	plan.Action = cmp.Or(plan.Action, repoformat.Append)
	if plan.Action == repoformat.AddSlot && c.IsSet("retention") {
		return plan, fault.Usage.Errorf("--add-slot retires nothing, so it takes no --retention")
	}
	if c.IsSet("max-size") {
		if plan.MaxSize, err = tool.ParseSize("max-size", c.String("max-size")); err != nil {
			return plan, err
		}
		if plan.MaxSize == 0 {
			return plan, fault.Usage.Errorf("--max-size must be more than 0")
		}
	}
	plan.Retention, err = duration(c, "retention")
	return plan, err
}

// checkOutput finds a bad path before the upload, not after it.
func checkOutput(path string) error {
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fault.Usage.Errorf("--output: the directory of %s does not exist", path)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fault.Usage.Errorf("--output: %s is not a regular file", path)
	}
	return nil
}

// dropCandidate removes an earlier candidate, which publish would otherwise sign
// in place of this one whenever prepare writes none. Any other file is left alone.
func dropCandidate(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() <= repoformat.MaxMaster {
		data, _ := os.ReadFile(path)
		if _, err := repoformat.DecodePayload(data); err == nil {
			return os.Remove(path)
		}
	}
	return nil
}

func prepare(ctx context.Context, c *tool.Call, r *publisher.Repository, plan publisher.Plan) (result publisher.Preparation, err error) {
	if len(c.Args) > 0 || !plan.All && !plan.Built {
		plan.Names, err = c.Operands("object_hash", "name")
		if kind := fault.KindOf(err); (kind == fault.Invalid || kind == fault.Usage) && len(plan.Names) == 0 {
			return result, kind.Errorf("%w", err).WithHint("name what to publish, or pass --built or --all")
		} else if err != nil {
			return result, err
		}
	}
	path, err := c.StorePath("")
	if err != nil {
		return result, err
	}
	from, err := store.Open(ctx, path, store.ReadOnly)
	if err != nil {
		return result, err
	}
	defer from.Close()
	if result, err = r.Prepare(ctx, from, plan); err != nil || result.Candidate == nil {
		return result, err
	}
	return result, durable.ReplaceFile(c.String("output"), result.Candidate, 0o644)
}
