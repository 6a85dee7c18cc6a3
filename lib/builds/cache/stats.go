package cache

import (
	"context"
	"maps"
	"strings"
	"time"

	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/trace"
)

// The names of the counters.
const (
	hits             = "hits"
	remoteHits       = "remote_hits"
	misses           = "misses"
	savedNanoseconds = "saved_ns"
	uncachedPrefix   = "uncached."
)

// The counters of Go's entries.
const (
	GoHits       = "go.hits"
	GoRemoteHits = "go.remote_hits"
	GoMisses     = "go.misses"
)

// GoStats counts the go command's lookups, of which it makes several for each package.
type GoStats struct {
	Hits       int64 `json:"hits"`
	RemoteHits int64 `json:"remote_hits"`
	Misses     int64 `json:"misses"`
}

// Stats is what the cache has done since it was last zeroed.
type Stats struct {
	Hits         int64            `json:"hits"`
	RemoteHits   int64            `json:"remote_hits"`
	Misses       int64            `json:"misses"`
	Uncached     map[Reason]int64 `json:"uncached"`
	SecondsSaved float64          `json:"seconds_saved"`
	Bytes        int64            `json:"bytes"`
	MaxBytes     int64            `json:"max_bytes"`
	Go           GoStats          `json:"go"`
}

// Stats reads the counters and measures the disk space.
func (c *Cache) Stats(ctx context.Context) (stats Stats, err error) {
	counters := c.Store.Counters()
	stats = Stats{
		Hits: counters[hits], RemoteHits: counters[remoteHits], Misses: counters[misses], Uncached: map[Reason]int64{},
		SecondsSaved: float64(time.Duration(counters[savedNanoseconds]).Milliseconds()) / 1000, MaxBytes: c.Store.MaxSize,
		Go: GoStats{counters[GoHits], counters[GoRemoteHits], counters[GoMisses]},
	}
	for name, count := range counters {
		if reason, found := strings.CutPrefix(name, uncachedPrefix); found {
			stats.Uncached[Reason(reason)] = count
		}
	}
	stats.Bytes, err = c.Store.Size(ctx)
	return stats, err
}

// Zero starts the counts anew.
func (c *Cache) Zero() error {
	if len(c.Store.Counters()) == 0 {
		return nil
	}
	_, err := c.Store.Update(func(totals storage.Counters) {
		maps.DeleteFunc(totals, func(name string, _ int64) bool { return name != storage.Bytes })
	})
	return err
}

// account counts a command that ran or was declined, and notes it for Why.
func (j *job) account(outcome *Outcome, record *trace.Record, addedBytes int64) {
	counter := misses
	if outcome.Kind != Miss {
		counter = uncachedPrefix + string(outcome.Reason)
	}
	j.writeNote(j.note(*outcome, record))
	outcome.First = j.Store.Count(storage.Counters{counter: 1, storage.Bytes: addedBytes})[counter] == 1
}
