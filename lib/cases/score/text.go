package score

import (
	"regexp"
	"slices"
	"sync"
	"unicode"
)

// lazyPattern compiles a pattern at its first use, not as the program starts.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// lastGroup returns the first group that took part in the pattern's last match, or the match if it has no groups.
func lastGroup(pattern *regexp.Regexp, text string) (string, bool) {
	matches := pattern.FindAllStringSubmatchIndex(text, -1)
	// A pattern such as (\d*) also matches the nothing at the end of the text.
	for _, match := range slices.Backward(matches) {
		if match[0] == match[1] {
			continue
		}
		for i := 2; i < len(match); i += 2 {
			if match[i] >= 0 {
				return text[match[i]:match[i+1]], true
			}
		}
		if len(match) > 2 {
			return "", true
		}
		return text[match[0]:match[1]], true
	}
	return "", false
}

// inWord reports whether r joins its neighbours into a word. The letters of scripts without case, such
// as Chinese, do not: there a number or a Latin letter follows a word with no space.
func inWord(r rune) bool { return unicode.IsUpper(r) || unicode.IsLower(r) || unicode.IsDigit(r) }
