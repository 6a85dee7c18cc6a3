package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	bound              func(*lab) float64 // in place of a peer: a time measured before, or the least that the last run of ours could have taken
	floor              floor
	counts             func(*lab, usage) string // requests and statements of one run of ours
}

// floor is a program that does only the part of a job that bobr cannot avoid.
type floor struct {
	what    string
	sources string // Go files, relative to testdata
}

// side is a timed line, and an untimed one before it. $N is a new directory for each run.
type side struct{ before, run string }

func (s side) prepare(l *lab) {
	l.fresh()
	l.sh(s.before)
	if strings.Contains(s.before+s.run, "$N") {
		settle(0)
	}
}

type rowResult struct {
	Ours, Peer float64 // median seconds
	Floor      float64
	PeakMiB    float64
	Counts     string
}

func (r rowResult) speedUp() float64 { return r.Peer / r.Ours }

// measure warms both sides up, then interleaves their timed runs.
func (c comparison) measure(ctx context.Context) (rowResult, error) {
	l := newLab(ctx)
	c.setup(l)
	if c.floor.sources != "" {
		l.compile("floor", c.floor.sources)
	}
	settle(0)
	var used usage
	c.pair(l, func() { used = l.inspect(c.ours.run) })
	result := rowResult{PeakMiB: used.PeakMiB}
	var ours, peer, least []float64
	for range runs(cmp.Or(c.runs, 5)) {
		peer = append(peer, c.pair(l, func() { ours = append(ours, l.time(c.ours.run)) }))
		if c.floor.sources != "" {
			l.fresh()
			least = append(least, l.time("$HOME/floor"))
		}
	}
	if len(least) > 0 {
		result.Floor = median(least)
	}
	if c.counts != nil {
		result.Counts = c.counts(l, used)
	}
	result.Ours, result.Peer = median(ours), median(peer)
	return result, l.close()
}

// pair runs the peer and then ours, and returns the peer's time.
func (c comparison) pair(l *lab, runOurs func()) (seconds float64) {
	if c.bound == nil {
		c.peer.prepare(l)
		seconds = l.time(c.peer.run)
	}
	c.ours.prepare(l)
	runOurs()
	if c.bound != nil {
		seconds = c.bound(l)
	}
	return seconds
}

var rowHeader = []string{"#", "Work", "bobr", "Peer", "Its time", "Result", "Target", "Peak memory", "Notes"}

func (c comparison) cells(r rowResult) []string {
	verdict := targetText(c.target) + ": met"
	if c.target == 0 {
		verdict = "counts only"
	} else if r.speedUp() < c.target {
		verdict = targetText(c.target) + ": **missed**"
	}
	notes := []string{r.Counts, c.caveat}
	if r.Floor > 0 {
		notes = append(notes, fmt.Sprintf("floor: %s %s, %s", c.floor.what, duration(r.Floor), ratio(r.Peer/r.Floor)))
	}
	return []string{
		c.id, c.work, duration(r.Ours), c.peerName, duration(r.Peer), ratio(r.speedUp()),
		verdict, fmt.Sprintf("%.0f MiB", r.PeakMiB),
		strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; "),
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
