package plan

import (
	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// Limits on a request.
const (
	MaxMetaBytes = 64 << 10 // keys and values together
	MaxRepeat    = 1024

	maxChunkSamples = 10_000 // its cases times their repeats
)

// DefaultChunkSize keeps a chunk at about the same number of samples, however often its cases are repeated.
func DefaultChunkSize(repeat int) int { return max(1, planformat.MaxChunkSize/max(1, repeat)) }

// Request is what a run is to be.
type Request struct {
	Dataset   catalog.Entry
	Profile   *profile.Profile
	ChunkSize int
	Name      string
	Meta      map[string]string
	Reuse     string // the id or name of a run whose scored results carry over

	Repeat      int    // how often each case is evaluated
	OutputsFrom string // the id or name of a run whose outputs are sent with the cases

	// Evaluator, if known, is the one that will work the run. A run of another is then neither continued nor reused.
	Evaluator *result.Fingerprint

	RunID       uuid.NullUUID // without one, an unfinished creation of the same request is adopted
	PrepareOnly bool          // publish the plan, but leave the run closed to workers
	Continue    bool          // take a run of the same request that is still being worked, if there is one
	Wait        bool          // wait while another process holds the creation's lease
}

// run checks the request, and returns the row that a new run of it would have, but for its ids.
func (r *Request) run() (run catalog.Run, err error) {
	if r.ChunkSize < 1 || r.ChunkSize > planformat.MaxChunkSize {
		return run, fault.Usage.Errorf("a chunk has 1 to %d cases, not %d", planformat.MaxChunkSize, r.ChunkSize)
	}
	if r.Repeat < 1 || r.Repeat > MaxRepeat {
		return run, fault.Usage.Errorf("a case is repeated 1 to %d times, not %d", MaxRepeat, r.Repeat)
	}
	if r.ChunkSize*r.Repeat > maxChunkSamples {
		return run, fault.Usage.Errorf("a chunk's cases times their repeats are at most %d", maxChunkSamples).WithHint("leave --chunk-size out")
	}
	if err := catalog.CheckRunName(r.Name); err != nil {
		return run, err
	}
	run = catalog.Run{
		Dataset: r.Dataset.ID, Content: r.Dataset.Content, Hashes: planformat.HashesOf(r.Profile),
		ChunkSize: r.ChunkSize, Repeat: r.Repeat, Meta: map[string]string{}, ExecutionRequested: !r.PrepareOnly,
	}
	size := 0
	for key, value := range r.Meta {
		run.Meta[key], size = value, size+len(key)+len(value)
	}
	// Reuse enters as it was typed: by the time of a resume, a name may mean this very run.
	asked := []any{run.Dataset, run.Profile, r.ChunkSize, r.Name, run.Meta, r.Reuse}
	if r.Repeat > 1 || r.OutputsFrom != "" { // other requests keep the hash under which their stored runs are found
		asked = append(asked, r.Repeat, r.OutputsFrom)
	}
	request, err := canon.Marshal(asked)
	if err != nil || size > MaxMetaBytes {
		return run, fault.Invalid.Errorf("a run's meta is at most %d KiB, and it and the run to reuse must be UTF-8", MaxMetaBytes>>10)
	}
	run.Request = ref.Sum(request).String()
	if r.Name != "" {
		run.Name = &r.Name
	}
	return run, nil
}
