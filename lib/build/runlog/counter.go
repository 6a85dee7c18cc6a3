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

	downloadRetries Counter = "download_retries"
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

// CountRetry counts a repeated download. The reason is one of "dns", "http 429",
// "http 5xx", "timeout", "connection", "truncated body" and "other".
func (r *Run) CountRetry(host, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.retries.byHost == nil {
		r.retries.byHost, r.retries.byReason = map[string]int64{}, map[string]int64{}
	}
	r.count(downloadRetries, 1)
	r.retries.byHost[host]++
	r.retries.byReason[reason]++
}

func (r *Run) withCounters(details Details) Details {
	all := Details{}
	maps.Copy(all, details)
	for _, c := range []Counter{Built, CacheHits, Failures, Cancellations, Downloaded, Local,
		Secondary, AlreadyPresent, Hardlinked, Copied, Remote, LoggingErrors} {
		all[string(c)] = r.counters[c]
	}
	if n := r.counters[downloadRetries]; n > 0 {
		all[string(downloadRetries)] = n
		all["download_retries_by_host"] = maps.Clone(r.retries.byHost)
		all["download_retry_reasons"] = maps.Clone(r.retries.byReason)
	}
	return all
}
