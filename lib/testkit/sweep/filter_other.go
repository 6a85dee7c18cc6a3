//go:build !linux

package sweep

import "bobr/lib/testkit"

func try(sh *testkit.Shell, _ string, _ int, _ Fault) (testkit.Result, int) {
	sh.T.Skip("fault sweeps need Linux")
	return testkit.Result{}, 0
}
