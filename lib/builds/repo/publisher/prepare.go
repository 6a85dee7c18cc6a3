package publisher

import (
	"cmp"
	"context"
	"errors"
	"time"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Plan says what to publish and how.
type Plan struct {
	Selection
	Action      repoformat.Action
	Retention   time.Duration // how long a retired slot stays
	DataBaseURL string        // fixed by the first publication
	NoPacks     bool
	MaxSize     int64 // bounds the stored bytes of the current slots; 0 for no bound
}

// Preparation is the outcome of Prepare.
type Preparation struct {
	Result        string `json:"result"` // "candidate" or "unchanged"
	Serial        uint64 `json:"serial"` // of the active slot, once published
	Objects       int    `json:"objects"`
	Files         int    `json:"fs_files"`
	UploadedKeys  int64  `json:"uploaded_keys"`
	UploadedBytes int64  `json:"uploaded_bytes"`
	*Bound               // with a MaxSize

	Candidate []byte `json:"-"` // nil when unchanged
}

// Prepare uploads what the repository lacks of the selection, and returns the
// payload to sign. No reader sees any of it until that is published.
func (r *Repository) Prepare(ctx context.Context, from *store.Store, plan Plan) (Preparation, error) {
	selected, err := plan.of(ctx, from)
	if err != nil {
		return Preparation{}, err
	}
	s, err := r.read(ctx)
	if err != nil {
		return Preparation{}, err
	}
	result, err := r.prepare(ctx, newMetadata(s), selected, plan)
	if errors.Is(err, fault.Corrupt) && s.master != nil {
		if same, readErr := r.unchanged(ctx, s); !same && readErr == nil { // and gc may have taken what the old one named
			err = fault.Busy.Errorf("the master changed while prepare ran").WithHint("run it again")
		}
	}
	return result, err
}

func (r *Repository) prepare(ctx context.Context, values metadata, selected *part, plan Plan) (Preparation, error) {
	if err := selected.prepareEntries(ctx, values, plan); err != nil {
		return Preparation{}, err
	}
	values.add(selected.contents)
	next, active, err := r.nextPayload(ctx, values, plan, selected.contents)
	if err != nil {
		return Preparation{}, err
	}
	result := Preparation{Result: "unchanged", Objects: selected.objects.Len(), Files: selected.files.Len()}
	if next == nil {
		next = values.master.Payload // what it names is uploaded all the same, which repairs lost keys
	} else {
		result.Result, result.Candidate = "candidate", next.Encode()
	}
	result.Serial = next.Active().Serial
	u, err := r.startUpload(ctx, selected.contents, active)
	if err != nil {
		return Preparation{}, err
	}
	defer u.done()
	if err := u.content(ctx, selected, packing{plan, active.files, values}); err != nil {
		return Preparation{}, err
	}
	if err := u.metadata(ctx, values, r.unexpired(next.Slots)); err != nil {
		return Preparation{}, err
	}
	if plan.MaxSize > 0 {
		if err := u.bound(ctx, values, selected, plan, next, &result); err != nil {
			return Preparation{}, err
		}
	}
	result.UploadedKeys, result.UploadedBytes = u.task.Items.Load(), u.task.Bytes.Load()
	return result, nil
}

// nextPayload returns nil if the master would stay as it is, and the contents of the active slot either way.
func (r *Repository) nextPayload(ctx context.Context, values metadata, plan Plan, active contents) (*repoformat.Payload, contents, error) {
	master := values.master
	base, err := r.dataBaseURL(master, plan.DataBaseURL)
	if err != nil {
		return nil, active, err
	}
	if master == nil {
		if plan.Action != repoformat.Append {
			return nil, active, fault.Usage.Errorf("--%s needs a master, and the repository has none yet", plan.Action).WithHint("leave it out the first time")
		}
		return repoformat.First(active.slot(), base), active, active.checkSize()
	}
	if plan.Action == repoformat.Append {
		older, err := loadContents(ctx, values.load, master.Active())
		if err != nil {
			return nil, active, err
		}
		active = active.over(older)
		values.add(active)
	}
	now := r.now()
	next, err := master.Successor(plan.Action, active.slot(), uint64(now.Unix()), uint64(now.Add(plan.Retention).Unix()))
	if next != nil && len(next.Encode()) > repoformat.MaxMaster-signatureRoom {
		err = fault.Invalid.Errorf("the master would exceed %d MiB with its %d slots", repoformat.MaxMaster>>20, len(next.Slots)).
			WithHint("publish again when retired slots have expired, and shorten --retention")
	}
	return next, active, cmp.Or(err, active.checkSize())
}

// signatureRoom is more than signing adds to a payload.
const signatureRoom = 256

func (r *Repository) dataBaseURL(master *repoformat.Master, given string) (string, error) {
	if given == "" {
		switch {
		case master != nil:
			return master.DataBaseURL, nil
		case r.master.Scheme == "https":
			return "", fault.Usage.Errorf("the first publication needs --data-base-url").
				WithHint("give the https URL, ending in a slash, below which readers find the repository's keys")
		}
		return repoformat.BesideMaster, nil
	}
	base, err := repoformat.ParseDataBaseURL(given)
	if err != nil {
		return "", fault.Usage.Errorf("--data-base-url: %w", err).WithHint("without it, readers take the data from beside the master")
	}
	if master == nil {
		return base.String(), nil
	}
	if was, _ := repoformat.ParseDataBaseURL(master.DataBaseURL); was.String() != base.String() {
		return "", fault.Invalid.Errorf("--data-base-url is %s, but the repository's is %s and cannot change", base, was)
	}
	return master.DataBaseURL, nil
}
