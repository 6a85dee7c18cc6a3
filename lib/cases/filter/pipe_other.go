//go:build !linux

package filter

import "os"

func resize(*os.File, int) {}
