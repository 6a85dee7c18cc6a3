package main

import (
	"fmt"
	"strings"
)

func graphRows() []comparison {
	graph := func(l *lab) {
		l.write("graph.json", wideGraph(graphNodes))
		l.write("build.ninja", ninjaGraph(graphNodes))
	}
	built := func(l *lab) {
		graph(l)
		l.write("recipe.json", wideRecipe(graphNodes))
		l.sh("bobr-realize graph.json; ninja > /dev/null")
	}
	const emptyCaveat = "ninja starts a shell for each node and flushes nothing; bobr starts none and flushes everything"
	return []comparison{{
		id: "4a", work: "**graph**, nothing to do, from its request", peerName: "`ninja`", target: 1, runs: 31,
		caveat: "bobr checks and keys every node, then finds the goal's result; ninja parses its file and checks the time of every output",
		setup:  built, ours: side{run: "bobr-realize graph.json"}, peer: side{run: "ninja"},
	}, {
		id: "4b", work: "the same from its recipe file in JSON, `pin` included", peerName: "`ninja`", target: 1 / 1.5, runs: 31,
		caveat: "only bobr's time includes a shell",
		setup:  built, ours: side{run: "bobr-hash pin recipe.json | bobr-realize"}, peer: side{run: "ninja"},
	}, {
		id: "4c", work: "the same from its recipe file in YAML", peerName: "`ninja`", target: 1 / 1.5, runs: 11,
		floor: floor{"the YAML library's parser alone takes", "yaml/main.go"},
		setup: func(l *lab) {
			built(l)
			l.write("recipe.yaml", wideRecipeYAML(graphNodes))
		},
		ours: side{run: "bobr-hash pin recipe.yaml | bobr-realize"}, peer: side{run: "ninja"},
	}, {
		id: "5a", work: "**graph**, empty store, 2 jobs", peerName: "`ninja`", target: 2, runs: 3, caveat: emptyCaveat,
		setup: graph,
		ours:  side{run: "bobr-realize --store $N --jobs 2 graph.json"},
		peer:  side{before: "cp build.ninja $N", run: "ninja -C $N -j 2"},
	}, {
		id: "5b", work: "the same, just after deleting the previous store or outputs", peerName: "`ninja`", target: 2, runs: 3, caveat: emptyCaveat,
		setup: graph,
		ours:  side{before: "sync; [ ! -e store ] || chmod -R u+w store; rm -rf store", run: "bobr-realize --store store --jobs 2 graph.json"},
		peer:  side{before: "sync; rm -rf out .ninja_log", run: "ninja -j 2"},
	}}
}

// wideRecipe is wideGraph without what pin fills in.
func wideRecipe(n int) string {
	nodes := join(n, func(i int) string {
		return fmt.Sprintf(`%q:{"tag":"Tree","config":{"tree":{"entries":[{"type":"file","path":"out","text":"%[1]s\n","executable":false}]}}}`, nth(i))
	})
	return `{"goals":["all"],"nodes":{` + nodes + "," + groupOf(n) + `}}`
}

func wideRecipeYAML(n int) string {
	var nodes, inputs strings.Builder
	for i := range n {
		fmt.Fprintf(&nodes, "  %s:\n    tag: Tree\n    config:\n      tree:\n        entries:\n"+
			"          - {type: file, path: out, text: \"%[1]s\\n\", executable: false}\n", nth(i))
		fmt.Fprintf(&inputs, "      %s: %[1]s\n", nth(i))
	}
	return "goals: [all]\nnodes:\n" + nodes.String() + "  all:\n    tag: Group\n    inputs:\n" + inputs.String()
}
