//go:build !linux

package relay

import (
	"os"

	"bobr/lib/fault"
)

var errNeedsLinux = fault.Unsupported.Errorf("the command cache reads providers only on Linux")

func newSocket() (int, error)          { return -1, errNeedsLinux }
func connection(int) (*os.File, error) { return nil, errNeedsLinux }
func watch(int) int                    { return -1 }
