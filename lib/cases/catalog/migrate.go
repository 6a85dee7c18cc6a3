package catalog

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"io/fs"

	"github.com/pressly/goose/v3"

	"bobr/lib/fault"
)

// migrations holds plain SQL, applied in order of name. A released file never
// changes. Besides the macros of tx, {bytewise} and {bytes} name a collation and a type.
//
//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "bobr_migrations"

// migrate costs one statement when the tables are current.
func (c *Catalog) migrate(ctx context.Context) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	err = c.read(ctx, "open", func(tx *tx) error {
		_, err := tx.one(`SELECT coalesce(max(version_id), 0) FROM ` + versionTable).scan(&version)
		return err
	})
	// A missing table has no category of its own; any other fault recurs below.
	if err != nil && !errors.Is(err, fault.Failed) && !errors.Is(err, fault.Local) && !errors.Is(err, fault.Busy) {
		return err
	}
	switch {
	case version == len(files):
		return nil
	case version > len(files):
		return fault.Unsupported.Errorf("catalog %s has tables of version %d, and this bobr knows version %d", c, version, len(files)).
			WithHint("upgrade bobr")
	}
	return c.operation(ctx, "create the tables", func(ctx context.Context) error { return c.apply(ctx, files) })
}

func (c *Catalog) apply(ctx context.Context, files []string) error {
	steps := make([]*goose.Migration, len(files))
	for i, file := range files {
		steps[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, open *sql.Tx) error {
			script, err := migrations.ReadFile(file)
			if err == nil {
				_, err = (&tx{c, ctx, open}).exec(string(script))
			}
			return err
		}}, nil)
	}
	dialect, unlock, err := c.dialect.migrator(ctx, c.db)
	if err != nil {
		return err
	}
	defer unlock()
	provider, err := goose.NewProvider(goose.Dialect(dialect), c.db, nil,
		goose.WithGoMigrations(steps...), goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
