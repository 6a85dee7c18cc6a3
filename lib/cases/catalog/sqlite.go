package catalog

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"bobr/lib/durable"
	"bobr/lib/fault"
)

// embedded is the SQLite dialect. Its transactions take the write lock as they
// begin, so no statement needs a row lock.
type embedded struct {
	lockFile
	file sqliteFile

	unwritable error // set if this is only a copy of the catalog, and says why
}

func openSQLite(ctx context.Context, name string, mode Mode) (*Catalog, error) {
	path, err := locateFile(name, mode)
	if err != nil {
		return nil, fault.Local.Errorf("open the catalog: %w", err)
	}
	c, e := newEmbedded(name, path)
	if e.file.isOursToWrite() {
		err := c.migrate(ctx)
		if _, absent := os.Stat(path); absent != nil || !errors.Is(err, fault.Local) {
			return c.closeOnError(err)
		}
		// The disk or a quota may be full, which reading can do without.
	}
	if err := e.file.startReadOnly(ctx); err != nil {
		return c.closeOnError(err)
	}
	current, err := c.isCurrent(ctx)
	if err != nil || current {
		return c.closeOnError(err)
	}
	source := e.file.source()
	err = c.upgrade(ctx)
	if !errors.Is(err, fault.Local) {
		return c.closeOnError(err)
	}
	defer func() { _ = c.Close() }()
	return upgradedCopy(ctx, name, source, err)
}

func newEmbedded(name, path string) (*Catalog, *embedded) {
	e := &embedded{file: sqliteFile{path: path}}
	if path != "" {
		e.path = path + "-locks"
	}
	e.file.db = sql.OpenDB(&e.file)
	// Goroutines then queue for the connection, not in SQLite's sleeping busy handler.
	e.file.db.SetMaxOpenConns(1)
	return newCatalog(e.file.db, e, name), e
}

// upgradedCopy serves reads of an older release's catalog that cannot be written, from a copy in memory.
func upgradedCopy(ctx context.Context, name, source string, unwritable error) (*Catalog, error) {
	c, e := newEmbedded(name, "")
	err := c.operation(ctx, "copy the tables", operationTimeout, func(ctx context.Context) error {
		conn, err := c.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()
		return conn.Raw(func(raw any) error {
			restore, err := raw.(interface {
				NewRestore(string) (*sqlite.Backup, error)
			}).NewRestore(source)
			if err != nil {
				return err
			}
			_, err = restore.Step(-1)
			return errors.Join(err, restore.Finish())
		})
	})
	if err == nil {
		err = c.upgrade(ctx)
	}
	e.unwritable = unwritable
	return c.closeOnError(err)
}

// locateFile returns the one name by which all processes know the database, or
// "" if there is none and none is to be made.
func locateFile(path string, mode Mode) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if mode == Existing {
			return "", nil
		}
		if err := durable.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return "", err
		}
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		return filepath.Join(dir, filepath.Base(path)), err
	}
	return filepath.EvalSymlinks(path)
}

func (*embedded) macros() []string {
	return []string{
		"{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		"{lock}", "", "{share}", "", "{skip}", "", "{bytewise}", "", "{bytes}", "BLOB",
	}
}

// tuple leaves the numbers out: SQLite looks each up in a list, which made a long INSERT quadratic.
func (*embedded) tuple(_, count int) string { return "(?" + strings.Repeat(", ?", count-1) + ")" }

func (*embedded) lock(*tx, string) error { return nil }

func (e *embedded) watch() func() error { return e.file.watch() }

func (e *embedded) close() error { return errors.Join(e.lockFile.close(), e.file.close()) }

func (e *embedded) beforeWrite() error {
	if e.unwritable != nil {
		return e.unwritable
	}
	return e.file.beforeWrite()
}

func (*embedded) isMissingTable(err error) bool {
	return strings.Contains(err.Error(), "no such table")
}

func (e *embedded) classify(err error) *fault.Error {
	cause, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return fault.Local.Errorf("%w", err)
	}
	code := cause.Code() & 0xff
	// SQLite does not pass on what the system said.
	if code == sqlite3.SQLITE_CANTOPEN || code == sqlite3.SQLITE_READONLY || code == sqlite3.SQLITE_IOERR || code == sqlite3.SQLITE_FULL {
		if obstacle := e.file.obstacle(); obstacle != nil {
			return fault.Local.Errorf("%w", obstacle)
		}
		if e.file.isDiskFull() {
			return fault.Local.Errorf("%w", syscall.ENOSPC).WithHint("make room on the disk of %s, then run the same command again", filepath.Dir(e.file.path))
		}
	}
	switch code {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return fault.Busy.Errorf("%w", err).WithHint("another process is writing to the catalog; run the command again")
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN:
		return fault.Invalid.Errorf("%w", err).WithHint("point --catalog at a catalog file, or at a new file in a writable directory")
	case sqlite3.SQLITE_CORRUPT:
		return fault.Corrupt.Errorf("%w", err).WithHint("restore the catalog from a backup")
	}
	return fault.Local.Errorf("%w", err)
}

// beforeMigration turns the log on. The mode is kept in the file, and racing to set it fails without waiting.
func (e *embedded) beforeMigration(ctx context.Context) error {
	if err := e.beforeWrite(); err != nil {
		return err
	}
	unlock, err := e.lockSchema(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = e.file.db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
	return err
}

// erase empties the log, after which secure_delete has cleared the deleted rows. Only rewriting
// the file also clears copies that were left when rows moved, or that earlier releases left.
func (e *embedded) erase(ctx context.Context, thorough bool) error {
	if thorough {
		if _, err := e.file.db.ExecContext(ctx, "VACUUM"); err != nil {
			return err
		}
	}
	var blocked bool
	if err := e.file.db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, new(int), new(int)); err != nil {
		return err
	}
	if blocked {
		return fault.Busy.Errorf("another process keeps deleted rows in the log of %s", e.file.path).WithHint("run the same command again once it has ended")
	}
	return nil
}
