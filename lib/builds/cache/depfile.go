package cache

import "strings"

// Compilers wrap the lines of a dependency file by the length of its paths. So one is stored
// unwrapped, and wrapped anew in each checkout just as its compiler would have done there.

// unwrapDependencies returns false unless wrapDependencies gives the text back.
func unwrapDependencies(text string, style form) (string, bool) {
	unwrapped := strings.NewReplacer(" \\\n  ", " ", " \\\n ", " ").Replace(text)
	return unwrapped, !strings.Contains(unwrapped, `\`) && wrapDependencies(unwrapped, style) == text
}

// wrapDependencies wraps the first line, which has the rule. Any others have one path each.
func wrapDependencies(text string, style form) string {
	rule, rest, _ := strings.Cut(text, "\n")
	targets, sources, isRule := strings.Cut(rule, ": ")
	if style == markedText || !isRule {
		return text
	}
	var out strings.Builder
	column := 0
	write := func(name string, isTarget bool) {
		const gccWidth, clangWidth = 72, 75
		switch {
		case column == 0:
		case style == gccDependencies && column+len(name) > gccWidth:
			out.WriteString(" \\\n ")
			column = 1
		case style == clangDependencies && isTarget && column+len(name)+2 > clangWidth:
			out.WriteString(" \\\n  ")
			column = 2
		case style == clangDependencies && !isTarget && column+len(name)+3 > clangWidth:
			out.WriteString(" \\\n  ")
			column = 3
		default:
			out.WriteByte(' ')
			column++
		}
		out.WriteString(name)
		column += len(name)
	}
	for target := range strings.SplitSeq(targets, " ") {
		write(target, true)
	}
	out.WriteByte(':')
	column++
	for source := range strings.SplitSeq(sources, " ") {
		write(source, false)
	}
	return out.String() + "\n" + rest
}
