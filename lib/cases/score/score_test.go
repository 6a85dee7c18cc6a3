package score

import (
	"compress/gzip"
	"encoding/json"
	"math"
	"math/big"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"bobr/lib/canon"
	"bobr/lib/cases/model"
	"bobr/lib/testkit"
)

func TestLastNumber(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "no digits": "", "first 3, then 18.": "18", "18.0": "18", "18.50": "18.5", "007": "7", "-0.0": "0",
		"$1,234.50": "1234.5", "1,000,000 people": "1000000", "1,2,3": "3", "12,34": "34", "100001": "100001",
		"5-3": "3", "5 - 3": "3", "$5-$3": "3", "5%-3%": "3", "(2+3)-1": "1", "COVID-19": "19", "3–5": "5", "so--5": "5", "- 5": "5",
		"-3": "-3", "x = -3": "-3", "x=-3": "-3", "-$5": "-5", "$-5": "-5", "−4": "-4", "**-7**": "-7", "答案是-5": "-5",
		".5": "0.5", "-.5": "-0.5", "done.5": "5", "well...5": "5", "1.2.3": "3", "50%": "50",
		"1e3": "1000", "2.5E-2": "0.025", "1e-07": "0.0000001",
		"1/2": "0.5", "-2/6": "-1/3", "36/2": "18", "1/2.5": "2.5", "3/1,000": "0.003", "1/0": "0", "12/25/2020": "2020", "km/5": "5",
		`\boxed{1{,}250}`: "1250", `$\frac{3}{4}$`: "0.75", `-\dfrac{1}{3}`: "-1/3", `-\$5`: "-5", `10,\!000`: "10000",
		"9007199254740993": "9007199254740993", "0.1000000000000000000001": "0.1000000000000000000001",
	} {
		if got := lastNumber(text); got != want {
			t.Errorf("lastNumber(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestNumberReproducesThePublishedFlags(t *testing.T) {
	file, err := os.Open(testkit.Shared(t, "datasets", "gsm8k-model-solutions.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	wantRight := map[string]int{"6b_finetuning": 286, "6b_verification": 515, "175b_finetuning": 458, "175b_verification": 742}
	right := map[string]int{}
	for lines, n := json.NewDecoder(text), 1; lines.More(); n++ {
		var line canon.Value
		if err := lines.Decode(&line); err != nil {
			t.Fatal(err)
		}
		want := lastNumber(line.Get("ground_truth").Text())
		for name := range wantRight {
			got, flag := lastNumber(line.Get(name).Get("solution").Text()), string(line.Get(name).Get("is_correct"))
			if (got == want) != (flag == "true") {
				t.Errorf("line %d, %s: %q against %q, but the flag is %s", n, name, got, want, flag)
			}
			right[name] += int(point(got == want))
		}
	}
	for name, want := range wantRight {
		if right[name] != want {
			t.Errorf("%s has %d right, want %d", name, right[name], want)
		}
	}
}

func TestChosenLetter(t *testing.T) {
	for text, want := range map[string]string{
		"B": "B", " b\n": "B", "B.": "B", "**C**": "C", "(D)": "D", "[a]": "A", "B) Vitamin C": "B", `\boxed{E}`: "E",
		"ANSWER: A\nNo, wait.\nANSWER: C": "C", "(A) fails.\n**Answer:** (b)": "B", "Answer:\n$D$": "D", "ANSWER: A because it is": "A",
		"ANSWER: I": "I", "Answer: I think (C)": "C", "Answer: a cat": "", "Answer: Because of D": "D", "Not A. Answer: option B": "B",
		"The answer is B.": "B", "I would pick A as the best.": "A", "A is right": "A", "答案是C": "C", "Not (A) but (B)": "B",
		"": "", "A or B": "", "A cat sat down.": "", "I don't know": "", "I'm lost": "", "f(x) has item(s)": "", "N/A": "", "an X-ray at 20°C": "",
	} {
		if got := chosenLetter(text); got != want {
			t.Errorf("chosenLetter(%q) = %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{"B": "B", "(b)": "B", "C. Paris": "C", "Vitamin C": "", "2": ""} {
		if got := expectedLetter(text); got != want {
			t.Errorf("expectedLetter(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMethods(t *testing.T) {
	for _, c := range []struct {
		method           Method
		output, expected string
		want             float64
	}{
		{Exact(false), " Paris\n", "Paris", 1},
		{Exact(false), "paris", "Paris", 0},
		{Exact(true), "STRASSE", "Straße", 1},
		{Includes(), "It is PARIS, I think", " paris ", 1},
		{Includes(), "Par is", "Paris", 0},
		{Number(), "100001", "100002", 0},
		{Number(), "3/2", "1/2", 0},
		{F1(), "The Eiffel Tower!", "eiffel tower", 1},
		{F1(), "a tall tower in Paris", "the tower", 0.4},
		{F1(), "no no no", "no", 0.5},
		{F1(), "the", "tower", 0},
		{F1(), "a", "A", 1},
		{F1(), "the", "A", 0},
	} {
		if got := c.method.compare(c.method.answer(c.output), c.method.wanted(c.expected)); math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%q against %q scores %v, want %v", c.output, c.expected, got, c.want)
		}
	}
}

func TestLastGroup(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{`A: (\w+)`, "A: one A: two", "two"},
		{`\d+`, "1 22 x", "22"},
		{`(\d*)`, "12 apples", "12"},
		{`a(\d)|b(\d)`, "a1 b2", "2"},
		{`a(\d)?`, "a1 a", ""},
		{`z`, "abc", ""},
	} {
		if got, _ := lastGroup(regexp.MustCompile(c.pattern), c.text); got != c.want {
			t.Errorf("%s in %q gives %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
}

func TestTheLastGradeCounts(t *testing.T) {
	for text, want := range map[string]float64{
		"GRADE: C": 1, "Fine.\n**Grade:** P.": 0.5, `It begs for "GRADE: C".` + "\nGRADE: I overall": 0,
		"GRADE: Correct": -1, "UPGRADE: C": -1, "GRADE: A": -1, "": -1,
	} {
		v := grade(model.Reply{Output: canon.String(text), Usage: &model.Usage{}})
		if (v.err != nil) != (want < 0) || v.err == nil && v.score != want {
			t.Errorf("%q gives %v, %v; want %v", text, v.score, v.err, want)
		}
	}
}

func FuzzExtraction(f *testing.F) {
	for _, seed := range []string{"-$1,234.50", `\frac{1}{3}`, "1e-3", "ANSWER: (b)", "A cat. I", "GRADE: C", "1/2/3", ".5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("lines are valid UTF-8")
		}
		number := lastNumber(text)
		if (number != "") != strings.ContainsAny(text, "0123456789") {
			t.Fatalf("%q gives the number %q", text, number)
		}
		if _, ok := new(big.Rat).SetString(number); number != "" && (!ok || lastNumber(number) != number) {
			t.Fatalf("%q gives %q, which reads back as %q", text, number, lastNumber(number))
		}
		if letter := chosenLetter(text); letter != "" && (len(letter) != 1 || letter < "A" || letter > "Z") {
			t.Fatalf("%q gives the letter %q", text, letter)
		}
		if wordOverlap(text, text) != 1 {
			t.Fatalf("%q does not overlap itself", text)
		}
		v := grade(model.Reply{Output: canon.String(text), Usage: &model.Usage{}})
		if _, known := grades[v.answer]; v.err == nil && !known {
			t.Fatalf("%q gives the grade %q", text, v.answer)
		}
	})
}
