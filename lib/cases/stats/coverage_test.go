package stats

import (
	"math/rand/v2"
	"testing"
)

const experiments = 2000

// share runs seeded experiments, and returns the share of them that said yes.
func share(experiment func(*rand.Rand) bool) float64 {
	random, yes := rand.New(rand.NewPCG(1, 2)), 0
	for range experiments {
		if experiment(random) {
			yes++
		}
	}
	return float64(yes) / experiments
}

func (i Interval) covers(truth float64) bool { return i[0] <= truth && truth <= i[1] }

// successes counts the passes in some tries that each pass with that chance.
func successes(random *rand.Rand, tries int64, chance float64) (count int64) {
	for range tries {
		if random.Float64() < chance {
			count++
		}
	}
	return count
}

// difficulty draws the chance that one case or cluster passes. Its mean is trueMean.
func difficulty(random *rand.Rand) float64 {
	u := random.Float64()
	return u * u
}

const trueMean = 1.0 / 3

func TestIntervalsCoverTheTruth(t *testing.T) {
	for name, experiment := range map[string]func(*rand.Rand) bool{
		"scores of 0 or 1": func(r *rand.Rand) bool { return Wilson(successes(r, 200, 0.6), 200).covers(0.6) },
		"rare failures":    func(r *rand.Rand) bool { return Wilson(successes(r, 100, 0.96), 100).covers(0.96) },
		"graded scores": func(r *rand.Rand) bool {
			var m Mean
			for range 60 {
				m.Add(difficulty(r))
			}
			return m.Interval(0, 1).covers(trueMean)
		},
		"repeats": func(r *rand.Rand) bool {
			var m Mean
			for range 80 {
				m.Add(float64(successes(r, 4, difficulty(r))) / 4)
			}
			return m.Interval(0, 1).covers(trueMean)
		},
		"repeats in clusters of unequal size": func(r *rand.Rand) bool {
			var m Mean
			for range 50 {
				cases := 2 + r.Int64N(7)
				m.AddCluster(float64(successes(r, 2*cases, difficulty(r)))/2, cases)
			}
			return m.Interval(0, 1).covers(trueMean)
		},
		"paired changes": func(r *rand.Rand) bool {
			var m Mean
			for range 150 {
				chance := difficulty(r)
				m.Add(float64(successes(r, 1, 0.1+0.9*chance) - successes(r, 1, chance)))
			}
			return m.Interval(-1, 1).covers(0.1 * (1 - trueMean))
		},
	} {
		covered := share(experiment)
		t.Logf("%s: %.1f%%", name, 100*covered)
		near(t, "the coverage of "+name, covered, 0.95, 0.02)
	}
}

// This is why figures are over cases and clusters, and it shows that the simulation can fail.
func TestIgnoringClustersCoversTooSeldom(t *testing.T) {
	covered := share(func(r *rand.Rand) bool {
		var right int64
		for range 40 {
			right += successes(r, 8, difficulty(r))
		}
		return Wilson(right, 40*8).covers(trueMean)
	})
	if covered > 0.8 {
		t.Errorf("the coverage is %v", covered)
	}
}

func TestNoiseIsSeldomCalledAChange(t *testing.T) {
	alarms := share(func(r *rand.Rand) bool {
		flips := successes(r, 300, 0.3)
		rose := successes(r, flips, 0.5)
		return McNemar(rose, flips-rose) < Alpha
	})
	near(t, "the share of false alarms", alarms, 0.04, 0.015)
}
