package score

import (
	"cmp"
	"strings"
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

// chosenLetter returns the capital letter that an output chooses, or "".
func chosenLetter(text string) string {
	return findLetter(text, func(text string) string { return cmp.Or(labelLetter(text), loneCapital(text)) })
}

// expectedLetter is stricter, since an expected "Vitamin C" is the text of a choice and not its letter.
func expectedLetter(text string) string { return findLetter(text, labelLetter) }

// findLetter returns the letter after the last "ANSWER:", or else what unmarked finds: first after that mark, then anywhere.
func findLetter(text string, unmarked func(string) string) string {
	marks := answerMark().FindAllStringIndex(text, -1)
	if marks == nil {
		return unmarked(text)
	}
	rest := text[marks[len(marks)-1][1]:]
	if match := markedLetter().FindStringSubmatchIndex(rest); match != nil && !continuesAsProse(rest[match[2]:]) {
		return strings.ToUpper(rest[match[2]:match[3]])
	}
	return cmp.Or(unmarked(rest), unmarked(text))
}

// labelLetter returns a letter that is written as the label of a choice.
func labelLetter(text string) string {
	if match := label().FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		return strings.ToUpper(match[1])
	}
	letter, _ := lastGroup(bracketedLetter(), text)
	return strings.ToUpper(letter)
}

// continuesAsProse reports whether the letter that starts text begins a word, or is the English "a" or "I".
func continuesAsProse(text string) bool {
	next, _ := utf8.DecodeRuneInString(text[1:])
	if inWord(next) || next == '/' {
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
		startsWord := !inWord(previous) && !strings.ContainsRune("-/°'’", previous)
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
