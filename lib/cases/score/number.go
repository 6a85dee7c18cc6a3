package score

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	decimalPattern = lazyPattern(`(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}\b)?`)
	latexFraction  = lazyPattern(`\\[dt]?frac\{(\d+)\}\{(\d+)$`)
	// latexCommas are the ways in which LaTeX separates thousands.
	latexCommas = strings.NewReplacer(`{,}`, ",", `,\!`, ",", `\,`, ",")
)

// lastNumber returns the last number of text in a form that is the same for equal numbers, or "".
// A fraction is one number, so that 3/2 is not taken for 1/2.
func lastNumber(text string) string {
	last := strings.LastIndexAny(text, "0123456789")
	if last < 0 {
		return ""
	}
	// A number holds no space, so only its word is searched, however long the text.
	word := text[strings.LastIndexAny(text[:last], " \t\r\n")+1 : last+1]
	if strings.ContainsAny(word, `\{`) {
		word = latexFraction().ReplaceAllString(latexCommas.Replace(word), `\$1/$2`)
	}
	before, digits := cutLastDecimal(word)
	number := normalDecimal(digits)
	if rest, divided := strings.CutSuffix(before, "/"); divided {
		earlier, numerator := cutLastDecimal(rest)
		fraction, ok := normalFraction(numerator, digits)
		if ok && !strings.HasSuffix(earlier, "/") { // two slashes make a date
			before, number = earlier, fraction
		}
	}
	if number != "0" && endsInSign(before) {
		return "-" + number
	}
	return number
}

// cutLastDecimal splits off the unsigned decimal in which word ends, if it does.
func cutLastDecimal(word string) (before, digits string) {
	matches := decimalPattern().FindAllStringIndex(word, -1)
	if matches == nil || matches[len(matches)-1][1] < len(word) {
		return word, ""
	}
	start := matches[len(matches)-1][0]
	before, digits = word[:start], word[start:]
	rest, dotted := strings.CutSuffix(before, ".")
	if dotted && (!endsTerm(rest) || endsInSign(rest)) && !strings.Contains(digits, ".") {
		return rest, "." + digits
	}
	return before, digits
}

// endsInSign reports whether text ends in a minus sign, as opposed to the dash of 5-3 or COVID-19.
func endsInSign(text string) bool {
	text = strings.TrimRightFunc(text, func(r rune) bool { return r == '\\' || unicode.Is(unicode.Sc, r) })
	last, size := utf8.DecodeLastRuneInString(text)
	return strings.ContainsRune("-−–", last) && !endsTerm(text[:len(text)-size])
}

// endsTerm reports whether a dash or a point after text is punctuation, and no part of the next number.
func endsTerm(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return inWord(last) || strings.ContainsRune(")]}%.-", last)
}

// normalDecimal drops commas, the exponent and needless zeros, without arithmetic that could round.
func normalDecimal(text string) string {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(text, ",", "")), "e")
	whole, decimals, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.Atoi(exponent) // 0 when absent
	padding := strings.Repeat("0", max(shift, -shift))
	digits, point := padding+whole+decimals+padding, len(padding)+len(whole)+shift
	whole, decimals = cmp.Or(strings.TrimLeft(digits[:point], "0"), "0"), strings.TrimRight(digits[point:], "0")
	if decimals == "" {
		return whole
	}
	return whole + "." + decimals
}

// normalFraction gives the exact decimal if there is one, and else the lowest terms. Both parts must be integers.
func normalFraction(numerator, denominator string) (string, bool) {
	top, topErr := strconv.ParseInt(strings.ReplaceAll(numerator, ",", ""), 10, 64)
	bottom, bottomErr := strconv.ParseInt(strings.ReplaceAll(denominator, ",", ""), 10, 64)
	if topErr != nil || bottomErr != nil || bottom == 0 {
		return "", false
	}
	ratio := big.NewRat(top, bottom)
	if places, exact := ratio.FloatPrec(); exact {
		return ratio.FloatString(places), true
	}
	return ratio.String(), true
}
