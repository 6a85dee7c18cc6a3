package casetest

import (
	"database/sql"
	"fmt"
	"sync/atomic"
	"time"

	"bobr/lib/cases/catalog"
	"bobr/lib/fault"
)

// SQL returns a connection of the test's own to the catalog's database.
func (e *Env) SQL() *sql.DB {
	e.t.Helper()
	if e.db == nil {
		driver, source := "pgx", e.direct
		if e.Bucket == nil {
			driver, source = "sqlite", e.Catalog+"?_pragma=busy_timeout(60000)"
		}
		db, err := sql.Open(driver, source)
		e.must(err)
		e.t.Cleanup(func() { _ = db.Close() })
		e.db = db
	}
	return e.db
}

// Advance lets d pass for every lease, expiry and quarantine, by moving them into the past.
func (e *Env) Advance(d time.Duration) {
	e.t.Helper()
	columns := `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema() AND column_name`
	if e.Bucket == nil {
		columns = `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name`
	}
	rows, err := e.SQL().Query(columns + ` IN ('leased_until', 'expires_at', 'cleanup_after')`)
	e.must(err)
	defer func() { _ = rows.Close() }()
	var script string
	for rows.Next() {
		var table, column string
		e.must(rows.Scan(&table, &column))
		script += fmt.Sprintf("UPDATE %s SET %s = %[2]s - %d WHERE %[2]s IS NOT NULL;", table, column, d.Milliseconds())
	}
	e.must(rows.Err())
	_, err = e.SQL().Exec(script)
	e.must(err)
}

// Outage describes a failure of the catalog.
type Outage struct {
	At        int  // the operation that fails, counting transactions and reads from 1
	LoseReply bool // it takes effect, and only its answer is lost
	Lasting   bool // every later operation fails too, as after a crash
}

// Apply makes c fail so. The result reports whether it has yet.
func (o Outage) Apply(c *catalog.Catalog) (happened func() bool) {
	var count atomic.Int64
	c.Intercept = func(op string, finish func() error) error {
		n := int(count.Add(1))
		if n < o.At || n > o.At && !o.Lasting {
			return finish()
		}
		if n == o.At && o.LoseReply {
			_ = finish()
		}
		return fault.Transient.Errorf("%s: injected outage", op)
	}
	return func() bool { return int(count.Load()) >= o.At }
}
