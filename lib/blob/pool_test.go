package blob_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"bobr/lib/blob"
	"bobr/lib/blob/blobtest"
	"bobr/lib/blob/ref"
	"bobr/lib/objstore/faulty"
	"bobr/lib/observe"
)

func TestAliasesShareOnePool(t *testing.T) {
	place := blobtest.Dir(t)
	options := place.Options()
	options.Concurrency = 3
	options.Files = append(options.Files, ownerFile(t, "provider = 'dir'\nalias = 'second'\npath = '.'"))
	synctest.Test(t, func(t *testing.T) {
		storage := blobtest.Open(t, options)
		place.Faults.Always(faulty.Stall)
		ctx, cancel := context.WithCancel(t.Context())
		var readers sync.WaitGroup
		for _, alias := range []string{blobtest.Alias, "second", blobtest.Alias, "second", "second"} {
			owner, err := storage.Owner(alias)
			check(t, err)
			reference := batch("k", 10).Ref()
			reference.Alias = alias
			readers.Go(func() {
				_, err := owner.Read(ctx, reference, limits)
				wantOutcome(t, err, "cancelled")
			})
		}
		synctest.Wait()
		cancel()
		readers.Wait()
		wantRequests(t, place, "GET GET GET")
	})
}

func TestFullSpoolMakesReadersWaitUntilCloseOrDeadline(t *testing.T) {
	place, stored := blobtest.Dir(t), batch("k", 600)
	place.Overwrite(t, "k", stored.Bytes())
	synctest.Test(t, func(t *testing.T) {
		owner := connect(t, place, func(o *blob.Options) { o.SpoolBytes = 1000 })
		first, err := owner.Read(t.Context(), stored.Ref(), limits)
		check(t, err)
		_, err = owner.Read(t.Context(), stored.Ref(), limits)
		wantOutcome(t, err, "timeout")
		wantRequests(t, place, "GET")

		time.AfterFunc(time.Minute, first.Close)
		_, err = owner.Read(t.Context(), stored.Ref(), limits)
		check(t, err)
	})
}

func TestBackOffStaysWithinItsBounds(t *testing.T) {
	place := blobtest.Dir(t)
	synctest.Test(t, func(t *testing.T) {
		owner := connect(t, place, func(o *blob.Options) { o.Requests, o.Backoff = 32, blob.DefaultOptions(nil, "").Backoff })
		start, last := time.Now(), time.Now()
		place.Faults.Plan(func(r faulty.Request) faulty.Fault {
			if r.N > 1 && time.Since(last) > min(2*time.Second, 250*time.Millisecond<<(r.N-2)) {
				t.Errorf("request %d came after %v", r.N, time.Since(last))
			}
			last = time.Now()
			return faulty.Throttle
		})
		_, err := owner.Read(t.Context(), batch("k", 10).Ref(), limits)
		wantOutcome(t, err, "exhausted")
		if time.Since(start) < 8*time.Second || place.Faults.Count("GET") != 32 { // 28 s on average
			t.Errorf("%d requests in %v", place.Faults.Count("GET"), time.Since(start))
		}
	})
}

type recorder struct {
	sync.Mutex
	lines  []string
	counts map[string]int64
}

func (*recorder) Enabled(observe.Level) bool { return true }
func (*recorder) Watch(*observe.Task)        {}

func (r *recorder) Message(_ observe.Level, text string) {
	r.Lock()
	defer r.Unlock()
	r.lines = append(r.lines, text)
}

func (r *recorder) Count(name string, n int64) {
	r.Lock()
	defer r.Unlock()
	r.counts[name] += n
}

func TestStatsAndTracesAgreeWithTheServer(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, place *blobtest.Owner) {
		owner, seen := writer(t, place), &recorder{counts: map[string]int64{}}
		ctx := observe.With(t.Context(), seen)
		place.Faults.At(1, faulty.Throttle)
		var creates errgroup.Group
		for i := range 40 {
			creates.Go(func() error { return owner.Create(ctx, batch(fmt.Sprint("b/", i, "/x"), 1000), limits) })
		}
		check(t, creates.Wait())
		for name, want := range map[string]int{
			"object_requests": place.Faults.Count(""), "object_puts": 41, "object_gets": 40, "object_retries": 1,
			"object_sent_bytes": 41_000, "object_received_bytes": 40_000,
		} {
			if seen.counts[name] != int64(want) {
				t.Errorf("%s is %d, want %d", name, seen.counts[name], want)
			}
		}
		trace := strings.Join(seen.lines, "\n")
		wantNoLeak(t, trace)
		if len(seen.lines) != 81 || !strings.Contains(trace, "/x: transient in ") || seen.counts["object_latency_us"] == 0 {
			t.Errorf("counts %v, trace:\n%s", seen.counts, trace)
		}
	})
}

// BenchmarkCreateInDirectory stores batches as an upload does, each in a directory of its own.
func BenchmarkCreateInDirectory(b *testing.B) {
	owner := writer(b, blobtest.Dir(b), func(o *blob.Options) { o.Wrap = nil })
	data := batch("k", 110_000).Bytes()
	b.SetBytes(int64(len(data)))
	var creates errgroup.Group
	creates.SetLimit(owner.Concurrency())
	b.ResetTimer()
	for i := range b.N {
		creates.Go(func() error {
			key := func(d ref.Digest) string { return fmt.Sprint("uploads/u/batch/0/", i, "/", d) }
			return owner.Create(b.Context(), ref.Describe(blobtest.Alias, ref.CaseBatch, data, key), limits)
		})
	}
	check(b, creates.Wait())
}
