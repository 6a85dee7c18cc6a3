package main

import (
	"context"
	"database/sql"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/pelletier/go-toml/v2"
	"github.com/zeebo/blake3"
	_ "modernc.org/sqlite"
)

func init() {
	calls = append(calls, func(ctx context.Context) {
		db, _ := sql.Open("", "")
		db.PingContext(ctx)
		toml.Unmarshal(blake3.New().Sum(nil), db)
	})
}
