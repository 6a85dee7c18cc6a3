package explain

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/builds/recipe"
)

type pair struct{ before, after *Record }

type comparison struct {
	ctx     context.Context
	journal *Journal
	differ  Differ
	top     string
	queue   []pair
	seen    map[[2]Input]bool
	causes  []Cause
}

func (c *comparison) add(in *Record, kind Kind, subject, text string) {
	if in.Name != c.top {
		text += " in " + in.Name
	}
	c.causes = append(c.causes, Cause{text, kind, subject, in.Name})
}

func (c *comparison) compare(p pair) error {
	if p.before.sameRecipe(p.after) {
		c.add(p.after, LostContent, p.before.Hash.String(), "lost content was built again with another result")
		return nil
	}
	if p.before.Builder != p.after.Builder {
		c.add(p.after, Builder, p.after.Builder, "the builder changed from "+p.before.Builder+" to "+p.after.Builder)
		return nil
	}
	found, queued := len(c.causes), len(c.queue)
	eachDifference(p.before.Fields, p.after.Fields, func(field, verb string) { c.field(p.after, field, verb) })
	before, after := byLabel(p.before.Inputs), byLabel(p.after.Inputs)
	var err error
	eachDifference(hashesOf(before), hashesOf(after), func(label, verb string) {
		if verb != Changed {
			c.add(p.after, InputObject, label, "the input "+label+" "+verb)
		} else if err == nil {
			err = c.input(p.after, before[label], after[label])
		}
	})
	if len(c.causes) == found && len(c.queue) == queued && p.before.Config != p.after.Config {
		c.add(p.after, ConfigField, "config", "the order or layout of the config changed")
	}
	return err
}

func (c *comparison) field(in *Record, field, verb string) {
	if name, ok := strings.CutPrefix(field, recipe.EnvField); ok {
		c.add(in, Variable, name, "the variable "+name+" "+verb)
	} else if name, ok := strings.CutPrefix(field, recipe.ToolField); ok {
		c.add(in, Tool, name, "the tool "+name+" "+verb)
	} else if field == recipe.HostField {
		c.add(in, Host, "", "the host's release or installed packages changed")
	} else {
		c.add(in, ConfigField, field, "the config field "+field+" "+verb)
	}
}

// input explains a changed input by the two builds that made it or, failing that, by its files.
func (c *comparison) input(in *Record, before, after Input) error {
	if after.Hash.IsZero() {
		return nil // a forecast, in which this input is still to be built
	}
	builds, err := c.buildsOf(before, after)
	if err != nil {
		return err
	}
	if builds.before != nil && builds.after != nil {
		before.Label, after.Label = "", ""
		if key := [2]Input{before, after}; !c.seen[key] {
			c.seen[key] = true
			c.queue = append(c.queue, builds)
		}
		return nil
	}
	changes, err := c.differ(c.ctx, before.Hash, after.Hash)
	if err != nil || len(changes) == 0 {
		c.add(in, InputObject, after.Label, "the input "+after.Label+" changed")
		return c.ctx.Err()
	}
	for _, change := range changes {
		file := path.Join(after.Label, change.Path)
		c.add(in, InputFile, file, "the input file "+file+" "+change.Verb)
	}
	return nil
}

func (c *comparison) buildsOf(before, after Input) (builds pair, err error) {
	find := func(input Input) *Record {
		if input.Name == "" || err != nil {
			return nil
		}
		var history []*Record
		history, err = c.journal.History(input.Name)
		if i := slices.IndexFunc(history, func(r *Record) bool { return r.Hash == input.Hash }); i >= 0 {
			return history[i]
		}
		return nil
	}
	builds = pair{find(before), find(after)}
	return builds, err
}

func byLabel(inputs []Input) map[string]Input {
	labelled := make(map[string]Input, len(inputs))
	for _, input := range inputs {
		labelled[input.Label] = input
	}
	return labelled
}

func hashesOf(inputs map[string]Input) map[string]object.Hash {
	hashes := make(map[string]object.Hash, len(inputs))
	for label, input := range inputs {
		hashes[label] = input.Hash
	}
	return hashes
}

// eachDifference visits the keys that were added, removed or changed, in order.
func eachDifference[V comparable](before, after map[string]V, visit func(key, verb string)) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		was, had := before[key]
		is, has := after[key]
		switch {
		case !had:
			visit(key, Added)
		case !has:
			visit(key, Removed)
		case was != is:
			visit(key, Changed)
		}
	}
}
