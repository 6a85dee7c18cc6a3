package publisher

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/fault"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func TestAPushAsksOnlyAboutWhatItAdds(t *testing.T) {
	from, s := repotest.NewStore(t), newSite(t)
	var many []string
	for i := range 3 * keysPerLookup {
		many = append(many, fmt.Sprint("old", i))
		from.AddFile(many[i], many[i])
	}
	s.push(from, appending(many...))
	var requests []int
	for i := range 4 {
		name := fmt.Sprint("new", i)
		from.AddFile(name, name)
		before := len(s.faults.Requests())
		s.push(from, appending(name))
		made := s.faults.Requests()[before:]
		requests = append(requests, len(made))
		for _, request := range made {
			if request.Method == "LIST" && request.Key == "o/" {
				t.Fatalf("push %d listed every object", i)
			}
		}
	}
	if requests[3] != requests[0] {
		t.Errorf("the pushes took %v requests", requests)
	}

	// Asking for single keys still notices what gc took, and what was lost.
	late := repoformat.Objects.Key(from.AddFile("late", "late")).String()
	prepared := s.prepare(from, appending("late"))
	must(t, os.Remove(s.Path(late)))
	failed(t, s.publish(prepared), fault.Conflict, late)
	s.push(from, appending("late"))
	must(t, os.Remove(s.Path(late)))
	s.prepare(from, appending("late"))
	s.whole()
}

func TestABoundDropsTheOldestResultsFirst(t *testing.T) {
	const bound = 100_000
	from, s := repotest.NewStore(t), newSite(t)
	shared := noise(1000)
	var results []object.Hash
	trims := 0
	for i := range 16 {
		name := fmt.Sprint("result", i)
		if i%2 == 0 {
			results = append(results, from.AddFile(name, noise(10_000)))
		} else {
			results = append(results, from.AddTree(name, map[string]string{"own": noise(5000), "shared": shared}))
		}
		plan := appending(name)
		plan.MaxSize, plan.Retention = bound, 0
		if i == 3 || i == 5 {
			plan.Action = repoformat.AddSlot
		}
		pushed := s.push(from, plan)
		then := time.Now().Add(time.Duration(i-100) * time.Hour)
		must(t, os.Chtimes(s.Path(repoformat.Objects.Key(results[i]).String()), then, then))
		if pushed.Bytes > bound {
			t.Fatalf("push %d: %+v", i, pushed.Bound)
		}
		trims += min(1, pushed.Dropped)
	}
	if trims == 0 || trims > 4 {
		t.Errorf("%d of the pushes dropped something", trims)
	}

	last := appending("result15")
	last.MaxSize = bound
	released := s.push(from, last)
	if !released.Collect {
		t.Errorf("gc is not due: %+v", released.Bound)
	}
	s.collect(0)
	s.whole()
	var bytes int
	for _, key := range s.allKeys() {
		bytes += len(s.Read(key))
	}
	if bytes > bound || bytes < bound*2/3 {
		t.Errorf("the bucket holds %d bytes", bytes)
	}

	active := s.active()
	must(t, active.checkClosed())
	var kept strings.Builder
	for i, hash := range results {
		_, listed := active.objects.Find(hash)
		mapped := len(active.builds.Lookup(repotest.BuildKey(fmt.Sprint("result", i)))) > 0
		kept.WriteString(map[bool]string{true: "k", false: "-"}[listed && mapped])
		_, files, err := from.FsFilesOf(t.Context(), hash)
		must(t, err)
		for _, file := range files {
			if _, has := active.files.Find(file); listed && !has {
				t.Errorf("result %d lost a file", i)
			}
		}
	}
	if got := kept.String(); got[0] != '-' || !strings.HasSuffix(got, "kkkkkk") || strings.Contains(got, "k-") {
		t.Errorf("kept %s", got)
	}
}

func TestASelectionOverTheBoundIsRefused(t *testing.T) {
	from, s := twoResults(t)
	from.AddFile("large", noise(10_000))
	plan := appending("large")
	plan.MaxSize = 5000
	for _, s := range []*site{s, newSite(t)} {
		_, err := s.command().Prepare(t.Context(), from.Store, plan)
		failed(t, err, fault.Invalid, "by itself")
	}
}
