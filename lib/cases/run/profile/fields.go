package profile

import (
	"errors"
	"fmt"
	"strings"

	"bobr/lib/canon"
)

// problems decodes a profile and collects everything that is wrong with it, so that one message can list it.
type problems struct{ canon.Decoder }

func (p *problems) addf(path, format string, args ...any) {
	p.Report(&canon.Error{Path: path, Reason: fmt.Sprintf(format, args...)})
}

func (p *problems) Error() string {
	listed, count := p.Problems()
	lines := make([]string, len(listed))
	for i, problem := range listed {
		lines[i] = describe(problem)
	}
	if count == 1 {
		return lines[0]
	}
	if count > len(listed) {
		lines = append(lines, fmt.Sprintf("and %d more", count-len(listed)))
	}
	return fmt.Sprintf("%d problems:\n  %s", count, strings.Join(lines, "\n  "))
}

// describe keeps each problem's hint on its line.
func describe(problem error) string {
	text := strings.TrimLeft(problem.Error(), "$.")
	if e, ok := errors.AsType[*canon.Error](problem); ok && e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

// The kinds of value that a profile's fields hold.

func shortName(f canon.Field, limit int) string {
	name := f.NotBlank()
	if len(name) > limit {
		f.Failf("must have at most %d bytes", limit)
	}
	return name
}

func identifier(f canon.Field) string {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
	id := f.Text()
	f.Check(id != "" && len(id) <= 1024 && strings.Trim(id, allowed) == "", "must be 1 to 1,024 letters, digits, '.', '_' or '-'")
	return id
}

func number(f canon.Field) Number { return Number(f.Float()) }

func fraction(f canon.Field) Number {
	x := number(f)
	f.Check(x >= 0 && x <= 1, "must be a number from 0 to 1")
	return x
}

func notNegative(f canon.Field) Number {
	x := number(f)
	f.Check(x >= 0, "must be a number that is not negative")
	return x
}
