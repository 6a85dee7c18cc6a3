package main

import "fmt"

const publishedResults = 20_000

// pushRow compares a push into a repository that has had many with one into a repository that has had one.
func pushRow() comparison {
	const newResult = `head -c 1000 /dev/urandom > $N/result; bobr-store add --store $N/store --name new $N/result; `
	pushTo := func(repository string) string {
		return "bobr-push.sh --stats --quiet --store $N/store --signing-key key --repository " + repository + " new"
	}
	rewound := func(repository string) side {
		// Every run starts from the same master, so that each is the same push.
		return side{before: newResult + "cp " + repository + ".master " + repository + "/master", run: pushTo(repository)}
	}
	moved := func(u usage) int64 { return u.Stats["repository_received_bytes"] + u.Stats["repository_sent_bytes"] }
	return comparison{
		id: "27", work: "the 30th push of one result, beside 20,000 others", peerName: "the 2nd", runs: 3,
		setup: func(l *lab) {
			l.write("graph.json", wideGraph(publishedResults))
			l.sh("bobr-realize graph.json; " + keygen + "; bobr-repo init --repository young")
			l.sh("bobr-push.sh --signing-key key --repository young --built; cp young/master young.master; cp -al young old")
			for range 28 {
				l.fresh()
				l.sh(newResult + pushTo("old"))
			}
			l.sh("cp old/master old.master; for r in young old; do rm $r/master; done")
		},
		ours: rewound("old"), peer: rewound("young"),
		counts: func(l *lab, ours usage) string {
			second := rewound("young")
			second.prepare(l)
			peer := moved(l.inspect(second.run))
			return fmt.Sprintf("%.2f MB against %.2f MB, which is %.2f× (target: at most 1.5×)",
				float64(moved(ours))/1e6, float64(peer)/1e6, float64(moved(ours))/float64(peer))
		},
	}
}
