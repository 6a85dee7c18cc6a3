package runlog

import "maps"

// Counter names a total in the last event of a run.
type Counter string

// The counters: recipes, Sources by outcome, imported objects by transport.
const (
	Built          Counter = "built"
	CacheHits      Counter = "cache_hit"
	Failures       Counter = "failed"
	Cancellations  Counter = "cancelled"
	Downloaded     Counter = "downloaded"
	Local          Counter = "local"
	Secondary      Counter = "secondary"
	AlreadyPresent Counter = "already_present"
	Hardlinked     Counter = "hardlinked"
	Copied         Counter = "copied"
	Remote         Counter = "remote"
	LoggingErrors  Counter = "logging_errors"
)

// Count adds one to a counter.
func (r *Run) Count(c Counter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count(c, 1)
}

func (r *Run) count(c Counter, n int64) {
	if r.counters == nil {
		r.counters = map[Counter]int64{}
	}
	r.counters[c] += n
}

func (r *Run) withCounters(details Details) Details {
	all := Details{}
	maps.Copy(all, details)
	for _, c := range []Counter{Built, CacheHits, Failures, Cancellations, Downloaded, Local,
		Secondary, AlreadyPresent, Hardlinked, Copied, Remote, LoggingErrors} {
		all[string(c)] = r.counters[c]
	}
	return all
}
