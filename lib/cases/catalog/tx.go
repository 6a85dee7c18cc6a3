package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"bobr/lib/fault"
	"bobr/lib/observe"
)

// tx runs the statements of one operation, counting and tracing them.
// Statements number their arguments $1, $2, … and may use these macros:
//
//	{now}   the database's wall clock, in milliseconds since 1970
//	{lock}  FOR UPDATE
//	{share} FOR SHARE
//	{skip}  FOR UPDATE SKIP LOCKED
type tx struct {
	c   *Catalog
	ctx context.Context
	to  interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

// write runs do in one transaction. After an error without a clear refusal it
// may have committed. Operations must not nest: SQLite has one connection.
func (c *Catalog) write(ctx context.Context, op string, do func(*tx) error) error {
	return c.writeWithin(ctx, op, operationTimeout, do)
}

func (c *Catalog) writeWithin(ctx context.Context, op string, timeout time.Duration, do func(*tx) error) error {
	return c.operation(ctx, op, timeout, func(ctx context.Context) error {
		if err := c.dialect.beforeWrite(); err != nil {
			return err
		}
		start := time.Now()
		open, err := c.db.BeginTx(ctx, nil)
		record(ctx, "BEGIN -- "+op, start)
		if err != nil {
			return err
		}
		defer func() {
			if start := time.Now(); open.Rollback() == nil {
				record(ctx, "ROLLBACK", start)
			}
		}()
		if err := do(&tx{c, ctx, open}); err != nil {
			return err
		}
		return c.finish(op, func() error {
			defer record(ctx, "COMMIT", time.Now())
			return open.Commit()
		})
	})
}

// read runs do without a transaction, so each statement stands alone.
func (c *Catalog) read(ctx context.Context, op string, do func(*tx) error) error {
	return c.operation(ctx, op, operationTimeout, func(ctx context.Context) error {
		check := c.dialect.watch()
		err := c.finish(op, func() error { return do(&tx{c, ctx, c.db}) })
		return cmp.Or(check(), err)
	})
}

func (c *Catalog) finish(op string, finish func() error) error {
	if c.Intercept != nil {
		return c.Intercept(op, finish)
	}
	return finish()
}

// operation applies the deadline, and explains the error.
func (c *Catalog) operation(ctx context.Context, op string, timeout time.Duration, do func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := do(bounded)
	if isOfDriver(err) && ctx.Err() == nil && bounded.Err() != nil {
		return fault.Timeout.Errorf("catalog %s: %s: no answer in %v", c, op, timeout).
			WithHint("check the database, then run the same command again")
	}
	return c.explain(ctx, op, err)
}

// isOfDriver is false for an error that already has a category, which is the caller's own.
func isOfDriver(err error) bool { return err != nil && !has[fault.Kind](err) }

// explain gives an error of the driver its category and its place.
func (c *Catalog) explain(ctx context.Context, op string, err error) error {
	switch {
	case !isOfDriver(err):
		return err
	case ctx.Err() != nil:
		return fault.KindOf(ctx.Err()).Errorf("catalog %s: %s: %w", c, op, ctx.Err())
	}
	cause := c.dialect.classify(err)
	return cause.Kind.Errorf("catalog %s: %s: %w", c, op, cause)
}

// record counts and traces a statement. Arguments are never shown.
func record(ctx context.Context, query string, start time.Time) {
	elapsed := time.Since(start)
	observe.Count(ctx, "sql_statements", 1)
	observe.Count(ctx, "sql_latency_us", elapsed.Microseconds())
	if observe.Enabled(ctx, observe.Trace) {
		observe.Tracef(ctx, "sql %v: %.160s", elapsed.Round(time.Microsecond), strings.Join(strings.Fields(query), " "))
	}
}

// exec returns the number of rows that the statement changed.
func (t *tx) exec(query string, args ...any) (int64, error) {
	defer record(t.ctx, query, time.Now())
	result, err := t.to.ExecContext(t.ctx, t.c.macros.Replace(query), args...)
	if err != nil {
		return 0, err
	}
	rows, err := result.RowsAffected()
	if strings.HasPrefix(strings.TrimSpace(query), "INSERT") {
		observe.Count(t.ctx, "sql_rows_inserted", rows)
	}
	return rows, err
}

// insert adds many rows with one statement: head, their VALUES, then tail. Neither has arguments.
func (t *tx) insert(head string, rows [][]any, tail string) (int64, error) {
	if len(rows) == 0 {
		return 0, nil
	}
	tuples, args := make([]string, len(rows)), make([]any, 0, len(rows)*len(rows[0]))
	for i, row := range rows {
		tuples[i] = t.c.dialect.tuple(len(args)+1, len(row))
		args = append(args, row...)
	}
	return t.exec(head+" VALUES "+strings.Join(tuples, ", ")+" "+tail, args...)
}

// placeholders returns "($first, …)" for count arguments.
func placeholders(first, count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = "$" + strconv.Itoa(first+i)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// scanner copies the columns of the current row.
type scanner func(into ...any) error

// each calls visit for every row of the answer.
func (t *tx) each(query string, args []any, visit func(scan scanner) error) error {
	defer record(t.ctx, query, time.Now())
	rows, err := t.to.QueryContext(t.ctx, t.c.macros.Replace(query), args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		observe.Count(t.ctx, "sql_rows_read", 1)
		if err := visit(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

// row is a query that is expected to give at most one row.
type row struct {
	tx    *tx
	query string
	args  []any
}

func (t *tx) one(query string, args ...any) row { return row{t, query, args} }

func (r row) scan(into ...any) (found bool, err error) {
	err = r.tx.each(r.query, r.args, func(scan scanner) error {
		found = true
		return scan(into...)
	})
	return found, err
}

// collect reads every row of the answer into a T, whose columns lists the destinations.
func collect[T any](t *tx, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	err = t.each(query, args, func(scan scanner) error {
		all = append(all, *new(T))
		return scan(columns(&all[len(all)-1])...)
	})
	return all, err
}

// self is the columns of a T that is one column.
func self[T any](value *T) []any { return []any{value} }
