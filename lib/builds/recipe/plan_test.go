package recipe_test

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkPlan parses and plans 10,000 one-file trees under one group, which is most of a no-op run.
func BenchmarkPlan(b *testing.B) {
	var nodes, inputs []string
	for i := range 10_000 {
		inputs = append(inputs, fmt.Sprintf(`"n%d":"n%[1]d"`, i))
		nodes = append(nodes, fmt.Sprintf(`"n%d":{"name":"n%[1]d","tag":"Tree","config":{"tree":{"entries":`+
			`[{"type":"file","path":"out","text":"%[1]d\n","executable":false}]}},"inputs":{}}`, i))
	}
	text := `{"schema":"bobr-request-v6","goals":["all"],"nodes":{` + strings.Join(nodes, ",") +
		`,"all":{"name":"all","tag":"Group","config":{},"inputs":{` + strings.Join(inputs, ",") + `}}}}`
	b.ReportAllocs()
	for b.Loop() {
		if _, err := plan(text); err != nil {
			b.Fatal(err)
		}
	}
}
