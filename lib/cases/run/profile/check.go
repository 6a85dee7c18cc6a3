package profile

import (
	"fmt"
	"slices"
)

// check applies the rules that span several parts of a profile.
func (p *Profile) check(gates []Gate, found *problems) {
	if len(p.Groups) == 0 {
		found.addf("case_groups", "must hold at least one group")
	}
	groupIDs := unique{}
	for i, g := range p.Groups {
		path := fmt.Sprintf("case_groups[%d]", i)
		groupIDs.add(g.ID, path, found)
		checkGroup(g, path, found)
	}
	if len(gates) > MaxGates {
		found.addf("scorecard.gates", "has %d gates; the limit is %d", len(gates), MaxGates)
		return
	}
	gateIDs := unique{}
	for i := range gates {
		path := fmt.Sprintf("scorecard.gates[%d]", i)
		gateIDs.add(gates[i].ID, path, found)
		p.checkGate(&gates[i], path, found)
	}
}

// unique maps an id to the place where it first stood.
type unique map[string]string

func (u unique) add(id, path string, found *problems) {
	if first, repeated := u[id]; repeated && id != "" {
		found.addf(path+".id", "%q is already the id of %s", id, first)
		return
	}
	u[id] = path
}

func checkGroup(g *Group, path string, found *problems) {
	ids := unique{}
	for i, b := range g.Bindings {
		ids.add(b.ID, fmt.Sprintf("%s.evaluators[%d]", path, i), found)
	}
	if len(g.Bindings) > 0 && !slices.ContainsFunc(g.Bindings, func(b *Binding) bool { return b.Required }) {
		found.addf(path+".evaluators", "at least one binding must be required")
	}
}

func (p *Profile) checkGate(gate *Gate, path string, found *problems) {
	groups := p.Groups
	if gate.CaseGroup != nil {
		i := slices.IndexFunc(groups, func(g *Group) bool { return g.ID == *gate.CaseGroup })
		if i < 0 {
			found.addf(path+".case_group", "no group has the id %q", *gate.CaseGroup)
			return
		}
		groups = groups[i : i+1]
	}
	hasTarget := false
	methods := map[string]bool{}
	for _, g := range groups {
		hasTarget = hasTarget || slices.ContainsFunc(g.Bindings, gate.targets)
		if d, listed := g.Aggregation.Dimensions[gate.Dimension]; listed {
			methods[d.Method] = true
		}
	}
	switch {
	case gate.Dimension == "": // already reported
	case !hasTarget && gate.BindingID != nil:
		found.addf(path, "its groups have no required binding %q of dimension %q", *gate.BindingID, gate.Dimension)
	case !hasTarget:
		found.addf(path, "its groups have no required binding of dimension %q", gate.Dimension)
	case gate.BindingID == nil && methods[weightedMean] && methods[minScore]:
		found.addf(path, "its groups disagree on the method of dimension %q", gate.Dimension)
	}
}
