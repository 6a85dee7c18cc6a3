package catalog

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"bobr/lib/durable"
	"bobr/lib/fault"
)

const sqliteSettings = "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)"

// embedded is the SQLite dialect. Its transactions take the write lock as they
// begin, so no statement needs a row lock.
type embedded struct{ lockFile }

func openSQLite(path string, mode Mode) (*Catalog, error) {
	file, err := locateFile(path, mode)
	if err != nil {
		return nil, fault.Local.Errorf("open the catalog: %w", err)
	}
	source, dialect := ":memory:", &embedded{}
	if file != "" {
		source, dialect.path = (&url.URL{Scheme: "file", Path: file}).String(), file+"-locks"
	}
	db, err := sql.Open("sqlite", source+"?"+sqliteSettings)
	if err != nil {
		return nil, err
	}
	// Goroutines then queue for the connection, not in SQLite's sleeping busy handler.
	db.SetMaxOpenConns(1)
	return &Catalog{db: db, dialect: dialect, name: path}, nil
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
		"{lock}", "", "{skip}", "", "{bytewise}", "", "{bytes}", "BLOB",
	}
}

// tuple leaves the numbers out: SQLite looks each up in a list, which made a long INSERT quadratic.
func (*embedded) tuple(_, count int) string { return "(?" + strings.Repeat(", ?", count-1) + ")" }

func (*embedded) txOptions() *sql.TxOptions { return nil }

func (*embedded) classify(err error) *fault.Error {
	cause, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return fault.Local.Errorf("%w", err)
	}
	switch cause.Code() & 0xff {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		return fault.Busy.Errorf("%w", err).WithHint("another process is writing to the catalog; run the command again")
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN:
		return fault.Invalid.Errorf("%w", err).WithHint("point --catalog at a catalog file, or at a new file in a writable directory")
	case sqlite3.SQLITE_CORRUPT:
		return fault.Corrupt.Errorf("%w", err).WithHint("restore the catalog from a backup")
	}
	return fault.Local.Errorf("%w", err)
}

func (e *embedded) migrator(ctx context.Context, db *sql.DB) (string, func(), error) {
	unlock, err := e.lockSchema(ctx)
	if err != nil {
		return "", nil, err
	}
	// The mode is kept in the file. Racing to set it fails without waiting, hence the lock.
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		unlock()
		return "", nil, err
	}
	return "sqlite3", unlock, nil
}
