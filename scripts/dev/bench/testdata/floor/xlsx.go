package main

import (
	"context"

	"github.com/xuri/excelize/v2"
)

func init() {
	calls = append(calls, func(ctx context.Context) {
		book, _ := excelize.OpenReader(nil)
		rows, _ := book.Rows("")
		rows.Columns()
	})
}
