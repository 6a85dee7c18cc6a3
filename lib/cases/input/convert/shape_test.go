package convert_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"bobr/lib/cases/input"
	"bobr/lib/cases/input/convert"
	"bobr/lib/fault"
)

const articles = `{"version":"2","data":[{"title":"T","paragraphs":[` +
	`{"context":"c","qas":[{"question":"1","title":"own"},{"question":"2","answers":[]}]},{"context":"none","qas":[]},{"context":"d","qas":[{"question":"3"}]}]}]}`

// shaped returns options for an input column and any of --records, --unnest and --columns.
func shaped(in string, flags ...string) convert.Options {
	o := convert.Options{Mapping: convert.Mapping{Input: strings.Fields(in)}}
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(flag, " "); name {
		case "--records":
			o.Records = value
		case "--unnest":
			o.Unnest = append(o.Unnest, value)
		case "--columns":
			o.Columns = strings.Split(value, ",")
		case "--header-line":
			o.HeaderLine = 1
		case "--input-format":
			o.Read.Format = input.Format(value)
		}
	}
	return o
}

func TestShapesThatBenchmarksHave(t *testing.T) {
	for _, c := range []struct {
		options          convert.Options
		file, text, want string
	}{
		{shaped("question", "--records data", "--unnest paragraphs", "--unnest qas"), "f.json", articles,
			`{"input":"1","metadata":{"context":"c","parent_title":"T","title":"own"}} {"input":"2","metadata":{"answers":[],"context":"c","title":"T"}} ` +
				`{"input":"3","metadata":{"context":"d","title":"T"}}`},
		{shaped("q", "--unnest q"), "f.yaml", "- {q: [1, [2]], n: 1.0}\n- {q: null}\n- {q: {q: 3}}", `{"input":1,"metadata":{"n":1.0}} {"input":[2],"metadata":{"n":1.0}} {"input":3}`},
		{shaped("q", "--unnest l"), "f", `{"q":1,"parent_q":2,"l":[{"q":3,"parent_q":4}]}`,
			`{"input":3,"metadata":{"parent_parent_parent_q":1,"parent_parent_q":2,"parent_q":4}}`},
		{shaped("q", "--unnest *"), "f.json", `{"b":{"q":1},"a":{"q":2,"key":0}}`, `{"input":2,"metadata":{"key":0,"parent_key":"a"}} {"input":1,"metadata":{"key":"b"}}`},
		{shaped("key", "--unnest *"), "f.json", `{"x":"y"}`, `{"input":"x","metadata":{"value":"y"}}`},
		{shaped("q", "--columns q,a,b"), "f.csv", "\"x, y\",0,0\nz,,1\n", `{"input":"x, y","metadata":{"a":"0","b":"0"}} {"input":"z","metadata":{"a":"","b":"1"}}`},
		{shaped("q", "--columns q,a"), "f.csv", "\ufeff\r\n1,5,6;x\r\n", `{"input":"1,5,6","metadata":{"a":"x"}}`},
		{shaped("q", "--columns q,a"), "f.csv", "sep=:\nx:y\n", `{"input":"x","metadata":{"a":"y"}}`},
		{shaped("q", "--columns q,a"), "f.csv", "Q,a\nx,y\n", `{"input":"x","metadata":{"a":"y"}}`},
		{shaped("q", "--columns n,q,a", "--header-line"), "f.csv", "t,t\n1,x,y\n", `{"input":"x","metadata":{"a":"y","n":"1"}}`},
		{shaped("column_1 column_3"), "f.csv", ",q,\n0,x,y\n", `{"input":{"column_1":"0","column_3":"y"},"metadata":{"q":"x"}}`},
		{shaped("q", "--input-format jsonl"), "f.json", `{"q":[1,2],"a":[3,4]}`, `{"input":[1,2],"metadata":{"a":[3,4]}}`},
		{shaped("q"), "f.json", `{"q":[1,2],"a":[3,4]}` + "\n" + `{"q":5}`, `{"input":[1,2],"metadata":{"a":[3,4]}} {"input":5}`},
	} {
		if _, cases, err := run(t, c.options, c.file, c.text); brief(cases) != c.want || err != nil {
			t.Errorf("%s: got %s, %v\nwant %s", c.text, brief(cases), err, c.want)
		}
	}
}

func TestOneRecordUnnestsIntoManyChunks(t *testing.T) {
	var text, want []string
	for _, passage := range []string{strings.Repeat("x", 10_000), strings.Repeat("y", 10_000)} {
		var questions []string
		for i := range 100 {
			questions = append(questions, fmt.Sprint(i))
			want = append(want, fmt.Sprintf(`{"input":%d,"metadata":{"p":%q}}`, i, passage))
		}
		text = append(text, fmt.Sprintf(`{"p":%q,"q":[%s]}`, passage, strings.Join(questions, ",")))
	}
	if _, cases, err := run(t, shaped("q", "--unnest q"), "f", strings.Join(text, "\n")); brief(cases) != strings.Join(want, " ") {
		t.Errorf("got %d cases, %v", len(cases), err)
	}
}

func TestAWrongShapeNamesTheFlag(t *testing.T) {
	for _, c := range []struct {
		options          convert.Options
		file, text, want string
	}{
		{shaped(""), "f.json", articles, "try adding --records data --unnest paragraphs --unnest qas --input question"},
		{shaped("", "--records data"), "f.json", articles, "try adding --unnest paragraphs --unnest qas --input question"},
		{shaped("", "--records data", "--unnest paragraphs"), "f.json", articles, "try adding --unnest qas --input question"},
		{shaped("question"), "f.json", articles, "add --records data --unnest paragraphs --unnest qas"},
		{shaped("question", "--records data"), "f.json", articles, "add --unnest paragraphs --unnest qas"},
		{shaped("q"), "f", `{"l":[{"q":1}]}` + "\n{}", "add --unnest l"},
		{shaped("stem"), "f", `{"id":1,"question":{"stem":1}}`, "JSON Pointer: /question/stem"},
		{shaped("q"), "f.json", `{"7":{"q":1},"8":{"q":2}}`, "add --unnest '*'"},
		{shaped(""), "f.json", `{"7":{"QUESTION":1},"8":{"QUESTION":2}}`, "try adding --unnest '*' --input QUESTION"},
		{shaped(""), "f.json", `{"features":[{"n":1}],"rows":[{"x":1},{"x":2}]}`, "try adding --records rows --input x"},
		{shaped("q,a"), "f", `{"q":1,"a":2}`, "repeat the flag"},
		{shaped("q", "--unnest x"), "f", `{"l":[]}`, `line 1, column 1: the record has no list "x"; the columns are "l"`},
		{shaped("q", "--unnest l"), "f", `{"l":[{"q":1}]}` + "\n" + `{"l":"x"}`, `line 2, column 1: --unnest takes a list or an object, but "l" is a string`},
		{shaped("q", "--unnest l"), "f", `{"l":[{"q":1}]}` + "\n" + `{"l":x}`, "line 2, column 6: expected"},
		{shaped("q", "--unnest l"), "f", `{"l":[]}`, "f has no records"},
		{shaped("q"), "f.json", `{"q":{"0":"x","1":"y"},"a":{"0":1,"1":2}}`, "column by column"},
		{shaped("q"), "f.json", `{"q":["x","y"],"a":[1,2]}`, "column by column"},
		{shaped(""), "f.csv", "Which is it?,red,blue,B\n", "--columns"},
		{shaped(""), "f.csv", "x,0,0,B\n", "--columns"},
		{shaped("q"), "f.csv", "x,y\n", "--columns"},
		{shaped(""), "f.csv", ",x\n0,y\n", `the columns are "column_1", "x" | try adding --input x`},
		{shaped("q", "--columns q,a"), "f.csv", "x,y\nx,y,z\n", "line 2, column 1: the row has 3 cells, but --columns names 2"},
		{shaped("q", "--columns q,q"), "f.csv", "x,y\n", `--columns names both column 1 and column 2 "q"`},
		{shaped("q", "--columns q"), "f.jsonl", `{"q":1}`, "leave out --columns"},
		{shaped("q"), "f", "\xff\xff\xff\xff\x10\x01\x00\x00", "an Arrow file"},
		{shaped("q"), "f", strings.Repeat("\x00", 257) + "ustar", "a tar archive"},
	} {
		_, _, err := run(t, c.options, c.file, c.text)
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error()+" | "+fault.HintOf(err), c.want) {
			t.Errorf("%.80q: got %v | %s\nwant %s", c.text, err, fault.HintOf(err), c.want)
		}
	}
}
