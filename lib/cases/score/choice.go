package score

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

var (
	answerMark = lazyPattern(`(?i)\banswer[*_ ]*:`)
	// markedLetter passes over the Markdown, brackets and LaTeX around a letter.
	markedLetter = lazyPattern(`^(?:[\s*_$"'(\[{` + "`" + `]|\\[a-z]*[{(\[])*([A-Za-z])`)
	// label is a letter alone, or at the start of the only line, as in "B) Vitamin C".
	label           = lazyPattern(`^[*_]*([A-Za-z])[*_]*(?:[.):][*_]*(?: [^\n]*)?)?$`)
	bracketedLetter = lazyPattern(`(?:\B[(\[]|\\boxed\{(?:\\text\{)?)([A-Za-z])[)\]}]`)
)

// lazyPattern compiles a pattern at its first use, not as the program starts.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// chosenLetter returns the capital letter that text chooses, or "".
func chosenLetter(text string) string {
	text = strings.TrimSpace(text)
	if marks := answerMark().FindAllStringIndex(text, -1); marks != nil {
		rest := text[marks[len(marks)-1][1]:]
		if match := markedLetter().FindStringSubmatchIndex(rest); match != nil && !continuesAsProse(rest[match[2]:]) {
			return strings.ToUpper(rest[match[2]:match[3]])
		}
		if letter := unmarkedLetter(rest); letter != "" {
			return letter
		}
	}
	return unmarkedLetter(text)
}

func unmarkedLetter(text string) string {
	if match := label().FindStringSubmatch(text); match != nil {
		return strings.ToUpper(match[1])
	}
	if letter, ok := lastGroup(bracketedLetter(), text); ok {
		return strings.ToUpper(letter)
	}
	return loneCapital(text)
}

// continuesAsProse reports whether the letter that starts text begins a word, or is the English "a" or "I".
func continuesAsProse(text string) bool {
	next, _ := utf8.DecodeRuneInString(text[1:])
	if unicode.IsUpper(next) || unicode.IsLower(next) || unicode.IsDigit(next) {
		return true
	}
	return text[0] == 'a' && wordFollows(text) || text[0] == 'I' && (wordFollows(text) || next == '\'' || next == '’')
}

// wordFollows reports whether a space and a word in lower case come after the letter that starts text.
func wordFollows(text string) bool {
	return len(text) > 2 && text[1] == ' ' && unicode.IsLower(rune(text[2]))
}

// loneCapital returns the capital that stands as a word in text, unless different ones do.
func loneCapital(text string) (letter string) {
	previous := ' '
	for i, r := range text {
		startsWord := !unicode.IsUpper(previous) && !unicode.IsLower(previous) && !unicode.IsDigit(previous) && !strings.ContainsRune("-/°'’", previous)
		previous = r
		if r < 'A' || r > 'Z' || !startsWord || continuesAsProse(text[i:]) || isArticle(text, i) || strings.HasPrefix(text[i+1:], "-") {
			continue
		}
		if letter != "" && letter != string(r) {
			return ""
		}
		letter = string(r)
	}
	return letter
}

// isArticle reports whether the capital at i is the "A" that begins a sentence such as "A cat is no bird".
func isArticle(text string, i int) bool {
	rest := text[i:]
	if rest[0] != 'A' || !wordFollows(rest) {
		return false
	}
	for _, verb := range []string{"A is ", "A or ", "A and "} {
		if strings.HasPrefix(rest, verb) {
			return false
		}
	}
	before := strings.TrimRight(text[:i], " ")
	return before == "" || strings.ContainsAny(before[len(before)-1:], ".!?:\n\"*")
}
