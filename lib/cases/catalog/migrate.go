package catalog

import (
	"context"
	"embed"
	"io/fs"

	"bobr/lib/fault"
)

// migrations holds plain SQL, applied in order of name. A released file never
// changes. Besides the macros of tx, {bytewise} and {bytes} name a collation and a type.
//
//go:embed migrations/*.sql
var migrations embed.FS

// pendingMigrations returns the version of the tables, and the files that follow it.
func (t *tx) pendingMigrations() (version int, files []string, err error) {
	_, err = t.one(`SELECT coalesce(max(version_id), 0) FROM bobr_migrations`).scan(&version)
	if err != nil && !t.c.dialect.isMissingTable(err) {
		return 0, nil, err
	}
	files, _ = fs.Glob(migrations, "migrations/*.sql") // the pattern is well formed
	if version > len(files) {
		return 0, nil, fault.Unsupported.Errorf("catalog %s has tables of version %d, and this bobr knows version %d", t.c, version, len(files)).
			WithHint("upgrade bobr")
	}
	return version, files[version:], nil
}

// isCurrent costs one statement.
func (c *Catalog) isCurrent(ctx context.Context) (current bool, err error) {
	err = c.read(ctx, "open", func(tx *tx) error {
		_, files, err := tx.pendingMigrations()
		current = len(files) == 0
		return err
	})
	return current, err
}

// migrate brings the tables up to date, unless they are.
func (c *Catalog) migrate(ctx context.Context) error {
	current, err := c.isCurrent(ctx)
	if err != nil || current {
		return err
	}
	return c.upgrade(ctx)
}

// upgrade is one transaction with its lock, so that it needs only one connection of a pooler.
func (c *Catalog) upgrade(ctx context.Context) error {
	const op = "set up the tables"
	if err := c.operation(ctx, op, operationTimeout, c.dialect.beforeMigration); err != nil {
		return err
	}
	return c.write(ctx, op, func(tx *tx) error {
		if err := c.dialect.lock(tx, ""); err != nil {
			return err
		}
		if _, err := tx.exec(`CREATE TABLE IF NOT EXISTS bobr_migrations (version_id BIGINT NOT NULL, is_applied BOOLEAN NOT NULL)`); err != nil {
			return err
		}
		version, files, err := tx.pendingMigrations()
		for i := 0; i < len(files) && err == nil; i++ {
			err = tx.applyMigration(version+i+1, files[i])
		}
		return err
	})
}

func (t *tx) applyMigration(version int, file string) error {
	script, err := migrations.ReadFile(file)
	if err != nil {
		return err
	}
	if _, err := t.exec(string(script)); err != nil {
		return err
	}
	_, err = t.exec(`INSERT INTO bobr_migrations (version_id, is_applied) VALUES ($1, TRUE)`, version)
	return err
}
