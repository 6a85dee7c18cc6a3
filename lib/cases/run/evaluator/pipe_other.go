//go:build !linux

package evaluator

import "os"

func narrow(*os.File) {}
