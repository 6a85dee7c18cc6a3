// Package catalog keeps the mutable state of datasets and runs in SQL: which
// objects belong to whom, who may write them, and what has been published.
// It never holds a case. One set of statements serves the embedded SQLite file
// and PostgreSQL; a dialect supplies only the clock, row locks and column types.
package catalog

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"bobr/lib/fault"
)

// operationTimeout bounds each transaction or lone statement, lock waits included.
const operationTimeout = 30 * time.Second

// Catalog is an open database. It is safe for concurrent use.
type Catalog struct {
	// User, if set, is recorded with what this process uploads, creates, names or deletes.
	User *string
	// Intercept, if set, runs in place of each commit and each read, and decides
	// whether to call finish. Tests use it to lose a request or its reply.
	Intercept func(op string, finish func() error) error

	db      *sql.DB
	dialect dialect
	macros  *strings.Replacer
	name    string
}

// dialect is all that differs between the databases.
type dialect interface {
	// macros lists pairs of a macro and its SQL.
	macros() []string
	// tuple is placeholders for a statement that uses each argument once, in order.
	tuple(first, count int) string
	// classify categorises an error of the driver.
	classify(err error) *fault.Error
	isMissingTable(err error) bool
	// lock waits for the other transactions that have locked name. Migrations lock "".
	lock(tx *tx, name string) error
	// beforeMigration does what cannot be done inside the migration's transaction.
	beforeMigration(ctx context.Context) error
	// beforeWrite refuses a catalog that this process can only read.
	beforeWrite() error
	// watch is called before a read, and returns a check that it was not disturbed.
	watch() (check func() error)
	// erase removes what is left of deleted rows from the database's files, as far as a client can.
	// Unless thorough, it does so only for the rows as they last were.
	erase(ctx context.Context, thorough bool) error
	holders
	close() error
}

// holders tells whether the process that took a lease still runs.
type holders interface {
	// newToken returns a fresh lease token by which this process can be recognised.
	newToken() uuid.UUID
	hold(token uuid.UUID) error
	drop(token uuid.UUID)
	// gone is true only if the holder of token has certainly ended or dropped it.
	gone(token uuid.UUID) bool
	// present guesses whether a holder that is not gone is still at work.
	present(tx *tx, token uuid.UUID) (bool, error)
}

// Mode says whether opening may create the embedded catalog.
type Mode bool

// The modes. Without Create, a file that does not exist is an empty catalog.
const (
	Existing Mode = false
	Create   Mode = true
)

// Open connects to a postgres:// URL or a SQLite file and brings its tables up to date.
func Open(ctx context.Context, location string, mode Mode) (*Catalog, error) {
	switch lower := strings.ToLower(location); {
	case IsServer(location):
		return openPostgres(ctx, location)
	case location == "", strings.Contains(location, "://"), strings.Contains(location, "password="),
		strings.HasPrefix(location, "host="), strings.HasPrefix(lower, "postgres:"), strings.HasPrefix(lower, "postgresql:"):
		// The text may hold a password, so it is not repeated.
		return nil, fault.Invalid.Errorf("the catalog setting is neither a postgres:// URL nor a file name").
			WithHint("write postgres://USER@HOST/DATABASE, or the path of a SQLite file")
	}
	return openSQLite(ctx, location, mode)
}

func newCatalog(db *sql.DB, dialect dialect, name string) *Catalog {
	return &Catalog{db: db, dialect: dialect, macros: strings.NewReplacer(dialect.macros()...), name: name}
}

// closeOnError ends the opening of c, which had that outcome.
func (c *Catalog) closeOnError(err error) (*Catalog, error) {
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// String names the catalog for messages, without credentials.
func (c *Catalog) String() string { return c.name }

// Close ends the connections. Leases that this process still holds on the embedded catalog end too.
func (c *Catalog) Close() error { return errors.Join(c.db.Close(), c.dialect.close()) }

// hold ties token to this process, so that gone is false until drop or the process's end.
func (c *Catalog) hold(token uuid.UUID) error {
	if err := c.dialect.beforeWrite(); err != nil {
		return err
	}
	return c.dialect.hold(token)
}

func (c *Catalog) drop(token uuid.UUID) { c.dialect.drop(token) }

// gone reports whether nobody holds token. Only the embedded catalog can know.
func (c *Catalog) gone(token uuid.UUID) bool { return c.dialect.gone(token) }
