package catalog

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"bobr/lib/fault"
)

const (
	postgresConnections = 4
	// schemaLock is the advisory lock for migrations: "bobr" in ASCII.
	schemaLock = 0x626f6272
)

// server is the PostgreSQL dialect. Its connections carry session in their
// application name, and its lease tokens start with it.
type server struct{ session [4]byte }

func openPostgres(location string) (*Catalog, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil || strayAt(location) {
		// The parser's message quotes the URL, and cannot hide a password that it failed to find.
		return nil, fault.Invalid.Errorf("the catalog's postgres:// URL is malformed, or names a file that cannot be read").
			WithHint("write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, with @ / ? # %% and spaces in a password percent-encoded")
	}
	dialect := &server{}
	_, _ = rand.Read(dialect.session[:])
	config.RuntimeParams["application_name"] = applicationName(dialect.session[:])
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// A process that is paused inside a transaction must not keep its row locks.
		setting := fmt.Sprint("SET idle_in_transaction_session_timeout = ", operationTimeout.Milliseconds())
		defer record(ctx, setting, time.Now())
		_, err := conn.Exec(ctx, setting)
		return err
	}))
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	name := fmt.Sprintf("postgres://%s:%d/%s", config.Host, config.Port, config.Database)
	return &Catalog{db: db, dialect: dialect, name: name}, nil
}

// strayAt reports an "@" that an unescaped password put outside the user part
// of the URL. Pieces of that password would be printed as host or database.
func strayAt(location string) bool {
	_, rest, _ := strings.Cut(location, "://")
	address, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(address, "/")
	firstKey, _, _ := strings.Cut(query, "=")
	return strings.Count(authority, "@") > 1 || strings.Contains(path+firstKey, "@")
}

func applicationName(session []byte) string { return fmt.Sprintf("bobr %x", session) }

func (*server) macros() []string {
	return []string{
		// now() would be the start of the transaction, which precedes its lock waits.
		"{now}", "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
		"{lock}", "FOR UPDATE", "{skip}", "FOR UPDATE SKIP LOCKED", "{bytewise}", `COLLATE "C"`, "{bytes}", "BYTEA",
	}
}

func (*server) tuple(first, count int) string { return placeholders(first, count) }

// txOptions overrides a stricter default: a fence must see what was committed while it waited.
func (*server) txOptions() *sql.TxOptions { return &sql.TxOptions{Isolation: sql.LevelReadCommitted} }

func (*server) classify(err error) *fault.Error {
	const again = "check that the database is up, then run the same command again"
	cause, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		// pgx gives a line to each address that it tried.
		return fault.Transient.Errorf("%s", strings.Join(strings.Fields(err.Error()), " ")).WithHint(again)
	}
	switch class := cause.Code[:min(2, len(cause.Code))]; {
	case class == "28", cause.Code == "42501", cause.Code == "25006":
		return fault.Unauthorized.Errorf("%w", cause).WithHint("check the user and password of --catalog, and that user's privileges")
	case class == "3D", class == "3F":
		return fault.Invalid.Errorf("%w", cause).WithHint("create the database and its schema first; the tables are made on first use")
	case class == "08", class == "40", class == "53", class == "57", cause.Code == "25P03", cause.Code == "55P03":
		return fault.Transient.Errorf("%w", cause).WithHint(again)
	}
	return fault.Failed.Errorf("%w", cause)
}

func (*server) migrator(ctx context.Context, db *sql.DB) (string, func(), error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return "", nil, err
	}
	unlock := func() { _ = tx.Rollback() }
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1, hashtext(current_schema()))", schemaLock); err != nil {
		unlock()
		return "", nil, err
	}
	return "postgres", unlock, nil
}

func (s *server) newToken() uuid.UUID {
	token := uuid.New()
	copy(token[:], s.session[:])
	return token
}

func (*server) hold(uuid.UUID) error { return nil }
func (*server) drop(uuid.UUID)       {}
func (*server) close() error         { return nil }

// gone is false: a holder without a connection may only be cut off for a while.
func (*server) gone(uuid.UUID) bool { return false }

func (s *server) present(tx *tx, token uuid.UUID) (bool, error) {
	return tx.one(`SELECT 1 FROM pg_stat_activity WHERE application_name = $1`, applicationName(token[:len(s.session)])).scan(new(int))
}
