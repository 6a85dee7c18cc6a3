package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// comparison is one job, done by bobr and by a peer in turn.
type comparison struct {
	id, work, peerName string
	target             float64 // the least speed-up over the peer; below 1, a bound on being slower
	runs               int     // default 5
	caveat             string  // how the two sides differ
	setup              func(*lab)
	ours, peer         side
	counts             func(*lab, usage) string // requests and statements of one run of ours
}

// side is a timed line, and an untimed one before it. $N is a new directory for each run.
type side struct{ before, run string }

func (s side) prepare(l *lab) {
	l.fresh()
	l.sh(s.before)
	if strings.Contains(s.before+s.run, "$N") {
		settle()
	}
}

type rowResult struct {
	Ours, Peer float64 // median seconds
	PeakMiB    float64
	Counts     string
}

func (r rowResult) speedUp() float64 { return r.Peer / r.Ours }

// measure warms both sides up, then interleaves their timed runs.
func (c comparison) measure(ctx context.Context) (rowResult, error) {
	l := newLab(ctx)
	c.setup(l)
	settle()
	c.peer.prepare(l)
	l.time(c.peer.run)
	c.ours.prepare(l)
	used := l.inspect(c.ours.run)
	result := rowResult{PeakMiB: used.PeakMiB}
	var ours, peer []float64
	for range runs(cmp.Or(c.runs, 5)) {
		c.peer.prepare(l)
		peer = append(peer, l.time(c.peer.run))
		c.ours.prepare(l)
		ours = append(ours, l.time(c.ours.run))
	}
	if c.counts != nil {
		result.Counts = c.counts(l, used)
	}
	result.Ours, result.Peer = median(ours), median(peer)
	return result, l.close()
}

var rowHeader = []string{"#", "Work", "bobr", "Peer", "Its time", "Result", "Target", "Peak memory", "Notes"}

func (c comparison) cells(r rowResult) []string {
	verdict := targetText(c.target) + ": met"
	if c.target == 0 {
		verdict = "counts only"
	} else if r.speedUp() < c.target {
		verdict = targetText(c.target) + ": **missed**"
	}
	return []string{
		c.id, c.work, duration(r.Ours), c.peerName, duration(r.Peer), ratio(r.speedUp()),
		verdict, fmt.Sprintf("%.0f MiB", r.PeakMiB),
		strings.Trim(r.Counts+"; "+c.caveat, "; "),
	}
}

func ratio(speedUp float64) string {
	if speedUp < 1 {
		return fmt.Sprintf("%.2f× slower", 1/speedUp)
	}
	return fmt.Sprintf("%.2f× faster", speedUp)
}

func targetText(target float64) string {
	switch {
	case target < 1:
		return fmt.Sprintf("within %.3g×", 1/target)
	case target == 1:
		return "no slower"
	}
	return fmt.Sprintf("%.3g×", target)
}

func duration(seconds float64) string {
	if seconds < 0.9995 {
		return fmt.Sprintf("%.3g ms", seconds*1000)
	}
	return fmt.Sprintf("%.3g s", seconds)
}
