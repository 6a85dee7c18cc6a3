package fault_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"bobr/lib/fault"
)

func TestKindAndHintSurviveWrapping(t *testing.T) {
	inner := fault.Missing.Errorf("read: %w", fs.ErrNotExist).WithHint("look again")
	outer := fmt.Errorf("verify: %w", fault.Corrupt.Errorf("batch: %w", inner))
	if kind, hint := fault.KindOf(outer), fault.HintOf(outer); kind != fault.Corrupt || hint != "look again" {
		t.Errorf("got %s with hint %q, want the outer kind with the inner hint", kind, hint)
	}
	if !errors.Is(outer, fs.ErrNotExist) || outer.Error() != "verify: batch: read: file does not exist" {
		t.Errorf("the cause is lost in %q", outer)
	}
}

func TestErrorsWithoutAKind(t *testing.T) {
	for err, want := range map[error]fault.Kind{context.Canceled: fault.Cancelled, context.DeadlineExceeded: fault.Timeout, fs.ErrPermission: fault.Local} {
		if got := fault.KindOf(fmt.Errorf("step: %w", err)); got != want {
			t.Errorf("%v: got %s, want %s", err, got, want)
		}
	}
}
