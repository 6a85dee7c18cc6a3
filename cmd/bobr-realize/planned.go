package main

import (
	"encoding/json"

	"bobr/cmd/internal/buildcli"
	"bobr/lib/builds/recipe"
	"bobr/lib/builds/statcache"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

// An outline is remembered only where reading it is much quicker than planning.
const (
	outlineFromBytes = 128 << 10
	bytesPerGoal     = 4 << 10
)

// planned is a checked request.
type planned struct {
	Settings recipe.Settings
	Outline  recipe.Outline
	plan     func() (*recipe.Plan, error)
}

// planRequest plans a request, unless the outline of the very same one is
// remembered. Then it is planned only if the run turns out to need that.
func planRequest(c *tool.Call, text []byte) (planned, error) {
	var note *statcache.Note
	if len(text) >= outlineFromBytes && !isTrial(c) {
		inputs := [][]byte{text}
		for _, goal := range c.StringSlice("goal") {
			inputs = append(inputs, []byte(goal))
		}
		note = buildcli.Hashes(c).Note(inputs...)
	}
	p := planned{plan: func() (*recipe.Plan, error) {
		_, plan, err := buildcli.Plan(c, text)
		return plan, err
	}}
	if remembered := note.Read(); remembered != nil {
		observe.Count(c.Ctx, "remembered_outlines", 1)
		return p, json.Unmarshal(remembered, &p)
	}
	request, plan, err := buildcli.Plan(c, text)
	if err != nil {
		return p, err
	}
	p = planned{request.Settings, plan.Outline(), func() (*recipe.Plan, error) { return plan, nil }}
	if note != nil && len(plan.Goals)*bytesPerGoal < len(text) {
		outline, err := json.Marshal(p)
		if err != nil {
			return p, err
		}
		note.Write(c.Ctx, outline)
	}
	return p, nil
}
