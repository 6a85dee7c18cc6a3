package score

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
)

// A Method compares an output with an expected text.
type Method struct {
	// answer and wanted extract what is compared from an output and from an expected text; "" if it holds none.
	answer, wanted func(text string) string
	// compare scores two answers from 0 to 1.
	compare func(got, want string) float64
	// unusable is the error for an expected text that holds no answer.
	unusable error
	graded   bool // scores lie between 0 and 1 too
}

var errBlank = errors.New("expected is blank")

// Exact wants the texts equal after trimming.
func Exact(ignoreCase bool) Method {
	method := Method{answer: strings.TrimSpace, wanted: strings.TrimSpace, compare: equal, unusable: errBlank}
	if ignoreCase {
		method.compare = func(got, want string) float64 { return equal(fold(got), fold(want)) }
	}
	return method
}

// Includes wants the expected text to occur in the output, in any case.
func Includes() Method {
	contains := func(got, want string) float64 { return point(strings.Contains(fold(got), fold(want))) }
	return Method{answer: strings.TrimSpace, wanted: strings.TrimSpace, compare: contains, unusable: errBlank}
}

// Number wants the last numbers equal.
func Number() Method {
	return Method{answer: lastNumber, wanted: lastNumber, compare: equal, unusable: errors.New("expected holds no number")}
}

// Choice wants the same letter chosen.
func Choice() Method {
	return Method{answer: chosenLetter, wanted: expectedLetter, compare: equal, unusable: errors.New("expected is not the letter of a choice")}
}

// F1 scores the overlap of words, as SQuAD does.
func F1() Method {
	return Method{answer: strings.TrimSpace, wanted: strings.TrimSpace, compare: wordOverlap, unusable: errBlank, graded: true}
}

func equal(got, want string) float64 { return point(got == want) }

func point(right bool) float64 {
	if right {
		return 1
	}
	return 0
}

func fold(text string) string { return cases.Fold().String(text) }

func wordOverlap(got, want string) float64 {
	gotWords, wantWords := words(got), words(want)
	if len(gotWords) == 0 && len(wantWords) == 0 {
		return equal(fold(got), fold(want)) // such as "A" and "a"
	}
	unmatched := map[string]int{}
	for _, word := range wantWords {
		unmatched[word]++
	}
	shared := 0
	for _, word := range gotWords {
		if unmatched[word] > 0 {
			unmatched[word]--
			shared++
		}
	}
	return 2 * float64(shared) / float64(len(gotWords)+len(wantWords))
}

// words returns the words of text in lower case, without punctuation or articles.
func words(text string) []string {
	plain := strings.Map(func(r rune) rune {
		if unicode.IsPunct(r) || r <= unicode.MaxASCII && unicode.IsSymbol(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
	return slices.DeleteFunc(strings.Fields(plain), func(word string) bool { return word == "a" || word == "an" || word == "the" })
}
