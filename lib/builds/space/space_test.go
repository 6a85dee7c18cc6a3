package space

import (
	"errors"
	"testing"

	"bobr/lib/fault"
)

func TestWhatIsUnderWayCountsAgainstTheRoom(t *testing.T) {
	g := Guard{Dir: t.TempDir()}
	if err := g.With(1<<60, func() error { return errors.New("it was written") }); fault.KindOf(err) != fault.Local {
		t.Errorf("an exbibyte: %v", err)
	}
	room, err := g.room(1)
	if err != nil {
		t.Fatal(err)
	}
	most := room / 4 * 3
	err = g.With(most, func() error {
		if err := g.Fits(most); fault.KindOf(err) != fault.Local {
			t.Errorf("the same room was granted twice: %v", err)
		}
		return nil
	})
	if err := errors.Join(err, g.Fits(most)); err != nil {
		t.Error(err)
	}
}
