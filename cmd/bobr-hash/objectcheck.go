package main

import (
	"bytes"
	"cmp"
	"encoding/hex"

	"bobr/lib/builds/inspect"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// maxCheckBytes bounds one file of earlier output.
const maxCheckBytes = 256 << 20

type checkLine struct {
	inspect.Path
	Kind     object.Kind `json:"kind,omitzero"`
	Hash     object.Hash `json:"object_hash,omitzero"`
	Expected object.Hash `json:"expected"`
	OK       bool        `json:"ok"`
	Error    string      `json:"error,omitempty"`
}

// claims is earlier output: paths, and the hashes they had.
type claims struct {
	paths  []string
	hashes []object.Hash
}

func checkObjects(c *tool.Call) error {
	var earlier claims
	for i := range max(len(c.Args), 1) {
		if err := earlier.read(c, c.Arg(i)); err != nil {
			return err
		}
	}
	failed := 0
	err := hashPaths(c, earlier.paths, func(i int, sum ondisk.Summary, err error) error {
		line := checkLine{Path: inspect.PathOf(earlier.paths[i]), Expected: earlier.hashes[i]}
		if err != nil {
			line.Error = err.Error()
		} else {
			line.Kind, line.Hash, line.OK = sum.Kind, sum.Hash, sum.Hash == line.Expected
		}
		if !line.OK {
			failed++
		}
		return c.Emit(line)
	})
	if err == nil && failed > 0 {
		return fault.Failed.Errorf("%d of %d paths do not have their earlier hash", failed, len(earlier.paths))
	}
	return err
}

func (cl *claims) read(c *tool.Call, file string) error {
	in, err := c.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	text, err := canon.ReadText(in, in.Name, maxCheckBytes)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		if cmp.Or(file, "-") == "-" {
			return c.Empty()
		}
		return fault.Invalid.Errorf("%s is empty, so there is nothing to check", in.Name)
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if err := cl.add(line); err != nil {
			return fault.Invalid.Errorf("%s, line %d: %w", in.Name, number, err).WithHint("--check reads what bobr-hash object printed")
		}
	}
	return nil
}

func (cl *claims) add(line []byte) error {
	var claim struct {
		Path string      `json:"path"`
		Hex  string      `json:"path_hex,omitempty"`
		Hash object.Hash `json:"object_hash"`
	}
	value, err := canon.Parse(line)
	if err == nil {
		err = value.DecodeKnown(&claim)
	}
	if err != nil {
		return err
	}
	raw, err := hex.DecodeString(claim.Hex)
	cl.paths, cl.hashes = append(cl.paths, cmp.Or(string(raw), claim.Path)), append(cl.hashes, claim.Hash)
	return err
}
