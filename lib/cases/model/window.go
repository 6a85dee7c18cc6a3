package model

import "time"

const (
	// firstWindow is how many calls a wrong key or model costs.
	firstWindow = 4
	// provenWindow is the least window after the first reply, until the server throttles.
	provenWindow = 32
	// doubleEvery opens the window for a model that is slow to answer; refusals come much sooner.
	doubleEvery = time.Second

	// After a 429 the window stays as it is for this many replies or this long, which keeps refusals rare.
	calmReplies = 12
	calmTime    = 10 * time.Second
)

// window is how many calls may be in flight. It opens quickly until the first 429. Each 429 cuts it to
// the calls that the server did accept; then it probes upwards by 1, 2, 4 and so on, a step for each
// window's worth of replies.
type window struct {
	size, most int
	doubleAt   time.Time // zero before the first call

	throttledAt time.Time // zero before the first 429
	sinceCut    int       // replies since the last 429
	sinceStep   int       // replies since size last changed
	step        int
}

func newWindow(most int) window { return window{size: min(firstWindow, most), most: most} }

// opening reports whether the window still grows with time.
func (w *window) opening() bool { return w.throttledAt.IsZero() && w.size < w.most }

// tick lets time pass.
func (w *window) tick(now time.Time) {
	if !w.opening() || now.Before(w.doubleAt) {
		return
	}
	if !w.doubleAt.IsZero() {
		w.grow(w.size)
	}
	w.doubleAt = now.Add(doubleEvery)
}

func (w *window) replied(now time.Time) {
	if w.throttledAt.IsZero() {
		w.grow(max(1, provenWindow-w.size))
		return
	}
	w.sinceCut++
	w.sinceStep++
	calm := w.sinceCut >= calmReplies || now.Sub(w.throttledAt) >= calmTime
	if calm && w.sinceStep >= w.size {
		w.grow(w.step)
		w.sinceStep, w.step = 0, min(2*w.step, w.most)
	}
}

// throttled records a 429 for a call that had that many others beside it.
func (w *window) throttled(now time.Time, others int) {
	w.size = max(1, min(w.size, others))
	w.throttledAt, w.sinceCut, w.sinceStep, w.step = now, 0, 0, 1
}

func (w *window) grow(by int) { w.size = min(w.size+by, w.most) }
