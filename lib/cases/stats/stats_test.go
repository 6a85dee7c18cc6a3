package stats

import (
	"math"
	"math/big"
	"testing"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestProportions(t *testing.T) {
	for _, c := range []struct {
		right             int64
		stderr, low, high float64
	}{
		{286, .011351, .195431, .239875},
		{742, .013664, .535633, .589099},
	} {
		var m Mean
		for i := range int64(1319) {
			if i < c.right {
				m.Add(1)
			} else {
				m.Add(0)
			}
		}
		near(t, "stderr", m.StdErr(), c.stderr, 5e-7)
		near(t, "low", Wilson(c.right, 1319)[0], c.low, 5e-7)
		near(t, "high", Wilson(c.right, 1319)[1], c.high, 5e-7)
	}
	if none, all := Wilson(0, 7), Wilson(7, 7); none[0] != 0 || all[1] != 1 || none[1] < 0.3 || all[0] > 0.7 {
		t.Errorf("got %v and %v", none, all)
	}
}

// The differences of Student's sleep data, with the figures of its paired t-test.
func TestPairedT(t *testing.T) {
	var m Mean
	for _, difference := range []float64{1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4} {
		m.Add(difference)
	}
	near(t, "p", m.PValue(), 0.002833, 5e-7)
	near(t, "low", m.Interval(-9, 9)[0], 0.7001142, 5e-8)
	near(t, "high", m.Interval(-9, 9)[1], 2.4598858, 5e-8)
	if got := m.Interval(1, 2); got != (Interval{1, 2}) {
		t.Errorf("the interval %v leaves its range", got)
	}
}

func TestValuesThatDoNotVary(t *testing.T) {
	for value, p := range map[float64]float64{0: 1, 0.1: 0} {
		var m Mean
		for range 100_000 {
			m.AddCluster(3*value, 3)
		}
		near(t, "stderr", m.StdErr(), 0, 1e-12)
		near(t, "p", m.PValue(), p, 1e-12)
	}
	var few Mean
	for range 3 {
		few.Add(0.1)
	}
	near(t, "p of three equal values", few.PValue(), 0.25, 1e-12)
}

func TestClusteredErrorFollowsItsDefinition(t *testing.T) {
	var m Mean
	m.AddCluster(3, 3)   // 1, 1, 1
	m.AddCluster(0.5, 2) // 0, 0.5
	m.AddCluster(0.1, 1)
	// The mean is 0.6, so the clusters' summed deviations are 1.2, -0.7 and -0.5.
	near(t, "stderr", m.StdErr(), math.Sqrt(3.0/2*(1.2*1.2+0.7*0.7+0.5*0.5))/6, 1e-12)
}

func TestMcNemarIsTheExactSum(t *testing.T) {
	for _, c := range [][2]int64{{0, 0}, {1, 0}, {0, 6}, {5, 4}, {209, 152}, {3, 400}, {900, 1000}} {
		n, sum := c[0]+c[1], new(big.Int)
		for i := range min(c[0], c[1]) + 1 {
			sum.Add(sum, new(big.Int).Binomial(n, i))
		}
		tail, _ := new(big.Rat).SetFrac(sum, new(big.Int).Lsh(big.NewInt(1), uint(n))).Float64()
		near(t, "p", McNemar(c[0], c[1]), min(1, 2*tail), tail*1e-8)
	}
	// At this size the normal approximation, with its continuity correction, is as good as exact.
	near(t, "p of two million pairs", McNemar(1_001_000, 999_000), math.Erfc(1999/math.Sqrt(2e6)/math.Sqrt2), 1e-5)
}

func TestPassRates(t *testing.T) {
	var p Passes
	p.Add(4, 2)
	p.Add(2, 2)
	p.Add(0, 0)
	want := []PassRate{{2, 0.75, 0.75}, {2, (5.0/6 + 1) / 2, (1.0/6 + 1) / 2}, {1, 1, 0}, {1, 1, 0}, {}}
	for i, got := range p.Rates(5) {
		near(t, "cases", float64(got.Cases), float64(want[i].Cases), 0)
		near(t, "pass@k", got.Any, want[i].Any, 1e-12)
		near(t, "pass^k", got.All, want[i].All, 1e-12)
	}
}

func TestPercentiles(t *testing.T) {
	var h Histogram
	for i := range 200 {
		h.Add(float64(200 - i))
	}
	for percent, want := range map[int64]float64{50: 100, 90: 180, 99: 198, 100: 200} {
		near(t, "the percentile", h.Percentile(percent), want, 0)
	}
	for value, want := range map[float64]float64{0: 0, 0.01234: 0.012, 12.3456: 12.35, 9999: 9999, 123456: 123500} {
		near(t, "the rounded value", rounded(value), want, 0)
	}
}
