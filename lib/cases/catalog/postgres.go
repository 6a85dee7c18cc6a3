package catalog

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 4
	// schemaLock is the advisory lock for migrations: "bobr" in ASCII.
	schemaLock = 0x626f6272
)

// server is the PostgreSQL dialect. Its connections carry session in their
// application name, and its lease tokens start with it.
//
// It keeps no state in a session: no named statement, setting or lock outlives
// a transaction, so a pooler may run each on another server connection.
type server struct{ session [4]byte }

func openPostgres(ctx context.Context, location string) (*Catalog, error) {
	config, err := parsePostgresURL(location)
	if err != nil {
		return nil, err
	}
	dialect := &server{}
	_, _ = rand.Read(dialect.session[:])
	config.RuntimeParams["application_name"] = applicationName(dialect.session[:])
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.DialFunc = withoutCancelRequests(config.DialFunc)
	db := sql.OpenDB(postgresConnector{stdlib.GetConnector(*config)})
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	c := newCatalog(db, dialect, fmt.Sprintf("postgres://%s:%d/%s", config.Host, config.Port, config.Database))
	return c.closeOnError(c.migrate(ctx))
}

func applicationName(session []byte) string { return fmt.Sprintf("bobr %x", session) }

// connecting marks the context of a new session.
type connecting struct{}

// withoutCancelRequests dials only for a new session. pgx also dials in the background to cancel an
// abandoned statement, and PgBouncer 1.18 dies if this process ends before that is answered.
// Closing the session is enough to roll its transaction back.
func withoutCancelRequests(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if ctx.Value(connecting{}) == nil {
			return nil, errors.ErrUnsupported
		}
		return dial(ctx, network, address)
	}
}

type postgresConnector struct{ driver.Connector }

func (c postgresConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(context.WithValue(ctx, connecting{}, true))
	if err != nil {
		return nil, err
	}
	return postgresConn{conn.(*stdlib.Conn)}, nil
}

type postgresConn struct{ *stdlib.Conn }

// BeginTx sets a transaction up in one round trip. It overrides a stricter default isolation,
// since a lease check must see what was committed while it waited. And it sets a timeout,
// since a process that is paused inside a transaction must not keep its row locks.
func (c postgresConn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	conn := c.Conn.Conn()
	if conn.IsClosed() {
		return nil, driver.ErrBadConn
	}
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: fmt.Sprint(
		"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ", operationTimeout.Milliseconds())})
	return postgresTx{ctx, tx}, err
}

type postgresTx struct {
	ctx context.Context
	tx  pgx.Tx
}

func (t postgresTx) Commit() error   { return t.tx.Commit(t.ctx) }
func (t postgresTx) Rollback() error { return t.tx.Rollback(t.ctx) }

func (*server) macros() []string {
	return []string{
		// now() would be the start of the transaction, which precedes its lock waits.
		"{now}", "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
		"{lock}", "FOR UPDATE", "{share}", "FOR SHARE", "{skip}", "FOR UPDATE SKIP LOCKED",
		"{bytewise}", `COLLATE "C"`, "{bytes}", "BYTEA",
	}
}

func (*server) tuple(first, count int) string { return placeholders(first, count) }

func (*server) lock(tx *tx, name string) error {
	_, err := tx.exec(`SELECT pg_advisory_xact_lock($1, hashtext(current_schema() || $2))`, schemaLock, name)
	return err
}

func (*server) beforeMigration(context.Context) error { return nil }
func (*server) erase(context.Context, bool) error     { return nil }
func (*server) beforeWrite() error                    { return nil }
func (*server) watch() func() error                   { return func() error { return nil } }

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

// present sees, behind a pooler, only the holders that were the last to use a server connection.
func (s *server) present(tx *tx, token uuid.UUID) (bool, error) {
	return tx.one(`SELECT 1 FROM pg_stat_activity WHERE application_name = $1`, applicationName(token[:len(s.session)])).scan(new(int))
}
