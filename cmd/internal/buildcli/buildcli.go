// Package buildcli holds the flags and input handling that bobr-hash and bobr-realize share.
package buildcli

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"bobr/lib/build/recipe"
	"bobr/lib/build/statcache"
	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// The shared flags.
var (
	GoalFlag   = &cli.StringSliceFlag{Name: "goal", Usage: "take the node `ID` as a goal, in place of the listed goals"}
	RehashFlag = &cli.BoolFlag{Name: "rehash", Usage: "read every file again, forgetting the remembered hashes"}
)

// Hashes returns the user's cache of file hashes, or nil if there is no home to keep it in.
func Hashes(c *tool.Call) *statcache.Cache {
	home, err := tool.Home()
	if err != nil {
		return nil
	}
	return statcache.Open(filepath.Join(home, "hashes"), c.Bool("rehash"))
}

// ReadRequest reads the JSON of the first operand or stdin. With --allow-empty it may return nothing.
func ReadRequest(c *tool.Call) (canon.Value, error) {
	in, err := c.Open(c.Arg(0))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	text, err := canon.ReadText(in, in.Name, recipe.MaxBytes)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimRight(text, " \t\r\n")
	if len(text) == 0 && cmp.Or(c.Arg(0), "-") == "-" {
		return nil, c.Empty()
	}
	document, err := canon.Parse(text)
	if err != nil && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, fault.Invalid.Errorf("%s is not a request, which is a JSON object", in.Name).
			WithHint("a recipe file becomes a request with `bobr-hash pin FILE`")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return document, nil
}

// Plan plans a request for the goals of --goal, or else its own.
func Plan(c *tool.Call, document canon.Value) (*recipe.Request, *recipe.Plan, error) {
	name := cmp.Or(c.Arg(0), "-")
	if name == "-" {
		name = "stdin"
	}
	request, err := recipe.ParseRequest(document, name)
	if err != nil {
		return nil, nil, err
	}
	plan, err := request.Plan(c.StringSlice("goal")...)
	return request, plan, err
}
