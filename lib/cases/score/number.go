package score

import (
	"cmp"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

var numberPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		fraction = `(\d{1,18})/(\d{1,18})\b|\\[dt]?frac\{(\d{1,18})\}\{(\d{1,18})\}`
		decimal  = `(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}\b)?`
	)
	return regexp.MustCompile(fraction + "|" + decimal)
})

// latexCommas are the ways in which LaTeX separates thousands.
var latexCommas = strings.NewReplacer(`{,}`, ",", `,\!`, ",", `\,`, ",")

// lastNumber returns the last number of text in a form that is the same for equal numbers, or "".
func lastNumber(text string) string {
	last := strings.LastIndexAny(text, "0123456789")
	if last < 0 {
		return ""
	}
	// A number holds no space, so only its word is searched, however long the text.
	start := strings.LastIndexAny(text[:last], " \t\r\n") + 1
	end := last + 1
	if strings.HasPrefix(text[end:], "}") {
		end++
	}
	word := latexCommas.Replace(text[start:end])
	matches := numberPattern().FindAllStringSubmatchIndex(word, -1)
	match := matches[len(matches)-1]
	group := func(i int) string { return word[max(match[2*i], 0):max(match[2*i+1], 0)] }

	before, digits := word[:match[0]], group(0)
	var number string
	if numerator := cmp.Or(group(1), group(3)); numerator != "" {
		number = normalFraction(numerator, cmp.Or(group(2), group(4)))
	} else {
		if rest, ok := strings.CutSuffix(before, "."); ok && !endsTerm(rest) && !strings.Contains(digits, ".") {
			before, digits = rest, "."+digits
		}
		number = normalDecimal(digits)
	}
	if number != "0" && endsInSign(before) {
		return "-" + number
	}
	return number
}

// endsInSign reports whether text ends in a minus sign, as opposed to the dash of 5-3 or COVID-19.
func endsInSign(text string) bool {
	text = strings.TrimRightFunc(text, func(r rune) bool { return r == '\\' || unicode.Is(unicode.Sc, r) })
	last, size := utf8.DecodeLastRuneInString(text)
	return strings.ContainsRune("-−–", last) && !endsTerm(text[:len(text)-size])
}

// endsTerm reports whether a dash or a point after text is punctuation, and no part of the next number.
// Scripts that put no space between words do not count as letters here.
func endsTerm(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	cased := unicode.IsUpper(last) || unicode.IsLower(last)
	return cased || unicode.IsDigit(last) || strings.ContainsRune(")]}%.-", last)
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

// normalFraction gives the exact decimal if there is one, and else the lowest terms.
func normalFraction(numerator, denominator string) string {
	top, _ := strconv.ParseInt(numerator, 10, 64) // at most 18 digits
	bottom, _ := strconv.ParseInt(denominator, 10, 64)
	if bottom == 0 {
		return strconv.FormatInt(top, 10) + "/0"
	}
	ratio := big.NewRat(top, bottom)
	if places, exact := ratio.FloatPrec(); exact {
		return ratio.FloatString(places)
	}
	return ratio.String()
}
