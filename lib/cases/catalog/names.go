package catalog

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"bobr/lib/fault"
)

const maxNameBytes = 1024

// CheckName refuses what cannot be the name of a dataset.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameBytes || !isText(name) {
		return fault.Invalid.Errorf("a dataset's name is 1 to %d bytes of UTF-8 without U+0000", maxNameBytes)
	}
	return nil
}

// isText reports whether both databases can take s.
func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }

// Naming asks for a dataset to get a name. The zero Naming asks for none.
type Naming struct {
	Name string
	// Replace allows taking the name from another person, and its label from other content.
	Replace bool
}

// Move is one time that a name was pointed at a dataset.
type Move struct {
	Name      string    `json:"name"`
	Dataset   uuid.UUID `json:"id"`
	Version   *string   `json:"dataset_version"` // this and the next two are null once the dataset is deleted
	Hash      *string   `json:"dataset_hash"`
	CaseCount *int      `json:"case_count"`
	Deleted   bool      `json:"deleted"`
	At        Time      `json:"named_at"`
	By        *string   `json:"named_by"` // null for a move by an earlier release
}

func (t *tx) moves(rest string, args ...any) (moves []Move, err error) {
	err = t.each(`SELECT n.name, n.catalog_id, n.named_at, n.named_by, u.identity, u.dataset_hash, u.case_count FROM dataset_name_history n
		LEFT JOIN dataset_uploads u ON u.id = n.catalog_id AND u.status = 'finalized' `+rest, args, func(scan scanner) error {
		var m Move
		var content Content
		err := scan(&m.Name, &m.Dataset, &m.At, &m.By, asJSON(&content.Identity), &m.Hash, &m.CaseCount)
		m.Version, m.Deleted = content.Version, m.Hash == nil
		moves = append(moves, m)
		return err
	})
	return moves, err
}

const latestFirst = ` ORDER BY n.named_at DESC, n.catalog_id DESC`

// latestMove returns the zero Move for a name that was never used.
func (t *tx) latestMove(name string) (latest Move, err error) {
	moves, err := t.moves(`WHERE n.name = $1`+latestFirst+` LIMIT 1`, name)
	if len(moves) > 0 {
		latest = moves[0]
	}
	return latest, err
}

// History lists where a name has pointed, oldest first.
func (c *Catalog) History(ctx context.Context, name string) (moves []Move, err error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	err = c.read(ctx, "read a name's history", func(tx *tx) error {
		moves, err = tx.moves(`WHERE n.name = $1 ORDER BY n.named_at, n.catalog_id`, name)
		return err
	})
	if err == nil && len(moves) == 0 {
		return nil, fault.Missing.Errorf("catalog %s has no dataset name %q", c, name).WithHint("bobr-ingest list shows the datasets")
	}
	return moves, err
}

// LastNaming returns how a dataset got its latest name, or nil if it has none.
func (c *Catalog) LastNaming(ctx context.Context, dataset uuid.UUID) (last *Move, err error) {
	err = c.read(ctx, "read a dataset's name", func(tx *tx) error {
		moves, err := tx.moves(`WHERE n.catalog_id = $1 ORDER BY n.named_at DESC, n.name LIMIT 1`, dataset)
		if len(moves) > 0 {
			last = &moves[0]
		}
		return err
	})
	return last, err
}

// CheckNaming refuses now what would be refused once the content is stored.
func (c *Catalog) CheckNaming(ctx context.Context, content Content, naming Naming) error {
	if naming.Name == "" || naming.Replace {
		return nil
	}
	return c.read(ctx, "check name", func(tx *tx) error {
		latest, err := tx.latestMove(naming.Name)
		if err != nil {
			return err
		}
		return tx.refuseTakeover(latest, content, c.User)
	})
}

// refuseTakeover returns a fault.Conflict unless user may point the name of latest at content.
func (t *tx) refuseTakeover(latest Move, content Content, user *string) error {
	if latest.Name == "" || !latest.Deleted && *latest.Hash == content.Hash.String() {
		return nil
	}
	if err := t.requireOwner(latest.Name, user); err != nil {
		return err
	}
	if content.Version == nil {
		return nil
	}
	others, err := t.moves(`WHERE n.name = $1 AND n.label = $2 AND u.dataset_hash <> $3 LIMIT 1`,
		latest.Name, asJSON(content.Version), content.Hash.String())
	if len(others) > 0 {
		return fault.Conflict.Errorf("%q already means other content, dataset %s", latest.Name+"@"+*content.Version, others[0].Dataset).
			WithHint("give this version a new label, or add --replace to move the label")
	}
	return err
}

// requireOwner returns a fault.Conflict if a name belongs to someone other than user. It belongs to whoever gave
// it its present content: anyone may point a name at a copy of what it means, so such a move does not count.
func (t *tx) requireOwner(name string, user *string) error {
	moves, err := t.moves(`WHERE n.name = $1`+latestFirst, name)
	if err != nil {
		return err
	}
	var claim Move
	for _, move := range moves {
		if move.Deleted || *move.Hash != *moves[0].Hash {
			break
		}
		claim = move
	}
	if claim.By == nil || user != nil && *user == *claim.By {
		return nil
	}
	return fault.Conflict.Errorf("the name %q belongs to %q, who pointed it at dataset %s (%d cases) at %v",
		claim.Name, *claim.By, claim.Dataset, *claim.CaseCount, claim.At).
		WithHint("choose another name, or add --replace to take it over for everyone who uses this catalog")
}

// Name makes a name mean entry. It returns the dataset that the name meant before, if any.
// If entry has been deleted, the error is ErrDeleted.
func (c *Catalog) Name(ctx context.Context, entry Entry, naming Naming) (previous uuid.UUID, err error) {
	err = c.write(ctx, "name dataset", func(tx *tx) error {
		if err := tx.keepDataset(entry.ID); err != nil {
			return err
		}
		previous, err = tx.name(entry, naming)
		return err
	})
	return previous, err
}

// lockName keeps others from moving a name until the transaction ends, and returns its latest move.
func (t *tx) lockName(name string) (Move, error) {
	if err := t.c.dialect.lock(t, "/"+name); err != nil {
		return Move{}, err
	}
	return t.latestMove(name)
}

func (t *tx) name(entry Entry, naming Naming) (previous uuid.UUID, err error) {
	if naming.Name == "" {
		return previous, nil
	}
	latest, err := t.lockName(naming.Name)
	if err != nil {
		return previous, err
	}
	if !latest.Deleted {
		previous = latest.Dataset
	}
	if naming.Replace {
		_, err = t.exec(`UPDATE dataset_name_history SET label = 'null' WHERE name = $1 AND label = $2
			AND catalog_id NOT IN (SELECT id FROM dataset_uploads WHERE dataset_hash = $3)`, naming.Name, asJSON(entry.Version), entry.Hash.String())
	} else {
		err = t.refuseTakeover(latest, entry.Content, t.c.User)
	}
	if err != nil || previous == entry.ID {
		return previous, err
	}
	// The time of a move rises even if the clock falls.
	_, err = t.exec(`INSERT INTO dataset_name_history (name, catalog_id, label, named_by, named_at)
		VALUES ($1, $2, $3, $4, CASE WHEN {now} > $5 THEN {now} ELSE $5 + 1 END)`,
		naming.Name, entry.ID, asJSON(entry.Version), t.c.User, int64(latest.At))
	return previous, err
}

// RestoreNaming adds a move that was made in another catalog to a name's history, at its own time.
// So the name moves only if this catalog has no later move. A takeover is a fault.Conflict.
func (c *Catalog) RestoreNaming(ctx context.Context, entry Entry, move Move) error {
	return c.write(ctx, "restore name", func(tx *tx) error {
		if err := tx.keepDataset(entry.ID); err != nil {
			return err
		}
		latest, err := tx.lockName(move.Name)
		if err != nil {
			return err
		}
		known, err := tx.one(`SELECT 1 FROM dataset_name_history WHERE name = $1 AND catalog_id = $2 AND label = $3`,
			move.Name, entry.ID, asJSON(entry.Version)).scan(new(int))
		if err != nil || known {
			return err
		}
		// Even a copy is refused another person's name, which an earlier date would make its own.
		if err := tx.requireOwner(move.Name, move.By); err != nil {
			return err
		}
		if err := tx.refuseTakeover(latest, entry.Content, move.By); err != nil {
			return err
		}
		_, err = tx.exec(`INSERT INTO dataset_name_history (name, catalog_id, label, named_by, named_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (name, named_at, catalog_id) DO UPDATE SET label = excluded.label`,
			move.Name, entry.ID, asJSON(entry.Version), move.By, int64(move.At))
		return err
	})
}

// forgetNames takes a deleted dataset's label out of the history, and all of each name that means no dataset any more.
func (t *tx) forgetNames(dataset uuid.UUID) error {
	if _, err := t.exec(`UPDATE dataset_name_history SET label = 'null' WHERE catalog_id = $1`, dataset); err != nil {
		return err
	}
	_, err := t.exec(`DELETE FROM dataset_name_history WHERE name IN (SELECT name FROM dataset_name_history WHERE catalog_id = $1)
		AND NOT EXISTS (SELECT 1 FROM dataset_name_history n JOIN dataset_catalog c ON c.id = n.catalog_id WHERE n.name = dataset_name_history.name)`, dataset)
	return err
}
