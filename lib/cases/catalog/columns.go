package catalog

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"time"

	"bobr/lib/fault"
)

// jsonColumn keeps a value as JSON in a text column, where a JSON type would
// respell numbers and refuse U+0000.
type jsonColumn struct{ target any }

// asJSON is an argument, or with a pointer a destination. NULL leaves the destination alone.
func asJSON(target any) jsonColumn { return jsonColumn{target} }

func (c jsonColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(c.target)
	return string(text), err
}

func (c jsonColumn) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil || !text.Valid {
		return err
	}
	if err := json.Unmarshal([]byte(text.String), c.target); err != nil {
		return fault.Corrupt.Errorf("the catalog holds a damaged row: %w", err).WithHint("restore the catalog from a backup")
	}
	return nil
}

// Time is a reading of the database's clock in milliseconds since 1970; 0 stands for NULL.
type Time int64

// Scan implements sql.Scanner.
func (t *Time) Scan(column any) error {
	var value sql.NullInt64
	err := value.Scan(column)
	*t = Time(value.Int64)
	return err
}

func (t Time) String() string {
	return time.UnixMilli(int64(t)).UTC().Format("2006-01-02T15:04:05.000Z")
}

// MarshalJSON writes RFC 3339 in UTC, or null.
func (t Time) MarshalJSON() ([]byte, error) {
	if t == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(t.String())
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Time) UnmarshalJSON(text []byte) error {
	var parsed *time.Time
	err := json.Unmarshal(text, &parsed)
	if parsed != nil {
		*t = Time(parsed.UnixMilli())
	}
	return err
}
