package main

import (
	"github.com/urfave/cli/v2"

	"bobr/lib/cases/run/work"
	"bobr/lib/tool"
)

var fingerprintVerb = &tool.Verb{
	Name:    "fingerprint",
	Args:    "CMD...",
	Summary: "print what work would identify a command by",
	Description: `The line has a digest of each argument, and of each script, prompt or other file that the arguments name. ` +
		`System programs and files that a shell command redirects to are left out. CMD is not run.`,
	Examples: []string{
		"bobr-runplan fingerprint --field files -- python3 score.py --prompt prompt.txt",
		`bobr-runplan create qa --continue --fingerprint "$(bobr-runplan fingerprint -- ./score)"`,
	},
	Flags: []cli.Flag{evaluatorFlag},
	Run: func(call *tool.Call) error {
		identity, err := work.Identify(call.String("evaluator"), call.Argv)
		if err != nil {
			return err
		}
		return call.Emit(identity.Fingerprint)
	},
}
