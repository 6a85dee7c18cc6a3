package durable

import "os"

func unflushedBytes(*os.File) (backlog int64, known bool) { return 0, false }

// BeginFlush does nothing here.
func BeginFlush(*os.File) {}
