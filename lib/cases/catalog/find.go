package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/fault"
)

// Resolve finds the published dataset that an upload id, a dataset_version_id, NAME or NAME@LABEL means.
func (c *Catalog) Resolve(ctx context.Context, dataset string) (Entry, error) {
	upload, err := c.Find(ctx, dataset)
	if err != nil {
		return Entry{}, err
	}
	return upload.Published()
}

// Published returns the upload's catalog entry, or says why it has none.
func (u Upload) Published() (Entry, error) {
	if u.Status != Finalized {
		return Entry{}, fault.Missing.Errorf("upload %s is %s, so it is not a dataset", u.ID, u.Status).
			WithHint("run its upload command again")
	}
	return u.Entry, nil
}

// Find is Resolve, but an upload id may be that of an upload that is not published.
func (c *Catalog) Find(ctx context.Context, dataset string) (upload Upload, err error) {
	err = c.read(ctx, "find dataset", func(tx *tx) error {
		for _, lookup := range []func(string) ([]Upload, error){tx.byID, tx.byVersion, tx.byName, tx.byLabel} {
			if found, err := lookup(dataset); err != nil {
				return err
			} else if len(found) > 0 {
				upload = found[0]
				return nil
			}
		}
		return fault.Missing.Errorf("catalog %s has no dataset %q", c, dataset).
			WithHint("bobr-ingest list shows the datasets; give an id, a dataset_version_id, NAME or NAME@LABEL")
	})
	return upload, err
}

func (t *tx) byID(text string) ([]Upload, error) {
	if uuid.Validate(text) != nil {
		return nil, nil
	}
	return t.uploads(`WHERE u.id = $1`, uuid.MustParse(text))
}

// byVersion takes the oldest sound copy, so that later uploads do not change the answer.
func (t *tx) byVersion(text string) ([]Upload, error) {
	if uuid.Validate(text) != nil {
		return nil, nil
	}
	return t.uploads(`WHERE c.dataset_version_id = $1 ORDER BY u.damaged, c.created_at, u.id LIMIT 1`, uuid.MustParse(text))
}

func (t *tx) byName(name string) ([]Upload, error) {
	if !isText(name) {
		return nil, nil
	}
	latest, err := t.latestMove(name)
	switch {
	case err != nil || latest.Name == "":
		return nil, err
	case latest.Deleted:
		// Falling back to the version before would have scripts evaluate other cases in silence.
		return nil, fault.Missing.Errorf("the name %q meant dataset %s: %w", name, latest.Dataset, ErrDeleted).
			WithHint("bobr-ingest name NAME --history lists its other versions, and bobr-ingest name NAME ID points it at one")
	}
	return t.uploads(`WHERE u.id = $1`, latest.Dataset)
}

// byLabel tries each "@" as the divider, since names and labels may hold one.
func (t *tx) byLabel(text string) (found []Upload, err error) {
	for at := range min(len(text), maxNameBytes+1) {
		if text[at] != '@' || !isText(text) {
			continue
		}
		more, err := t.uploads(`JOIN dataset_name_history n ON n.catalog_id = u.id
			WHERE n.name = $1 AND n.label = $2 ORDER BY u.damaged, n.named_at DESC`, text[:at], asJSON(text[at+1:]))
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	for _, other := range found {
		if other.Hash != found[0].Hash {
			return nil, fault.Invalid.Errorf("%q is ambiguous: uploads %s and %s have that label and differ", text, found[0].ID, other.ID).
				WithHint("give one of those ids")
		}
	}
	return found, nil
}
