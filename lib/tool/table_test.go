package tool

import (
	"strings"
	"testing"
)

func TestOnlyALoneRowTooWideForTheTerminalRunsDownwards(t *testing.T) {
	const line, across = `{"id":"abc","in":{"n":1,"none":null}}`, "abc  {\"n\":1,\"none\":null}\n"
	for _, c := range []struct {
		width, rows int
		want        string
	}{
		{23, 1, "id       abc\nin.n     1\nin.none  -\n"},
		{24, 1, "ID   IN\n" + across},
		{0, 1, "ID   IN\n" + across},
		{23, 2, "ID   IN\n" + across + across},
	} {
		table := tableView{width: c.width}
		for range c.rows {
			table.add([]byte(line))
		}
		var got strings.Builder
		if err := table.drain(&got); err != nil || got.String() != c.want {
			t.Errorf("%d rows in %d columns: %v\n%s", c.rows, c.width, err, &got)
		}
	}
}
