package tool

import (
	"context"
	"fmt"
	"testing"

	"bobr/lib/fault"
)

func TestAnInterruptIsToldInTheUsersWords(t *testing.T) {
	for want, err := range map[string]error{
		"interrupted; ":                    fmt.Errorf("o/1234: %w", context.Canceled),
		"interrupted; resume it":           fault.Cancelled.Errorf("%w", context.Canceled).WithHint("resume it"),
		"interrupted: 2 are left undone; ": fault.Failed.Errorf("2 are left undone"),
	} {
		if got := interrupted(err); got.Error()+"; "+fault.HintOf(got) != want || ExitCode(got) != exitInterrupted {
			t.Errorf("got %q with the hint %q, want %q", got, fault.HintOf(got), want)
		}
	}
}
