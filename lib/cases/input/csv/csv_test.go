package csv_test

import (
	stdcsv "encoding/csv"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/input/csv"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

func readRows(text string, o csv.Options) (rows []string, err error) {
	f, err := input.Open("-", input.Options{Stdin: strings.NewReader(text)})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if o.Usual == 0 {
		o.Usual = ','
	}
	table, err := csv.Open(f, o)
	for c := new(feed.Chunk); err == nil; {
		if err = table.Next(c); errors.Is(err, io.EOF) {
			return rows, nil
		}
		for i := range c.Records {
			row, err := c.Decode(nil, c.Text(i))
			if err != nil {
				return rows, c.Blame(i, err)
			}
			rows = append(rows, string(row))
		}
	}
	return rows, err
}

var wanted = []string{"q", "best answer"}

func TestSpreadsheetVariantsGiveTheCleanResult(t *testing.T) {
	want := []string{`{"best answer":"007","q":"a, \"b\"; c"}`, `{"best answer":"","q":"null"}`}
	const cell = `"a, ""b""; c"`
	for name, text := range map[string]string{
		"clean":               "q,best answer\n" + cell + ",007\nnull,\n",
		"no final newline":    "q,best answer\n" + cell + ",007\nnull,",
		"BOM and CRLF":        "\ufeffq,best answer\r\n" + cell + ",007\r\nnull,\r\n",
		"doubled CR":          "q,best answer\r\r\n" + cell + ",007\r\r\nnull,\r\r\n",
		"CR":                  "q,best answer\r" + cell + ",007\rnull,\r",
		"semicolons":          "q;best answer\n" + cell + ";007\nnull;\n",
		"tabs":                "q\tbest answer\na, \"b\"; c\t007\nnull\t\n",
		"sep line":            "sep=:\r\nq:best answer\r\n" + cell + ":007\r\nnull:\r\n",
		"all quoted":          "\"q\",\"best answer\"\n" + cell + ",\"007\"\n\"\",\"\"\n\"null\",\"\"\n",
		"empty rows":          "\n,\nq,best answer\n\n" + cell + ",007\n , \nnull,\n,\n,\n",
		"title":               "Results, final;\n\nq;best answer\n" + cell + ";007\nnull;\n",
		"title like a column": "Q,\nq,best answer\n" + cell + ",007\nnull,\n",
		"empty columns":       ",q,best answer,,\n," + cell + ",007,,\n,null,\n",
		"loose names":         " Q ,BEST  Answer\n" + cell + ",007\nnull,\n",
		"typed with spaces":   "q, best answer\n" + cell + ", \"007\"\nnull, \n",
	} {
		got, err := readRows(text, csv.Options{Wanted: wanted})
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestCellsAreKeptAsWritten(t *testing.T) {
	for _, c := range []struct {
		text    string
		options csv.Options
		want    string
	}{
		{"q,b\r\n\"x\r\ny\rz\n\", N/A \r\n", csv.Options{}, `{"b":" N/A ","q":"x\r\ny\rz\n"}`},
		{",q\n0,x\n", csv.Options{Wanted: []string{"q"}}, `{"column_1":"0","q":"x"}`},
		{"q\n\"\"\n\nx;y\n", csv.Options{Wanted: []string{"q"}}, `{"q":""} {"q":"x;y"}`},
		{"a,b\nx;y;z;w,1\n", csv.Options{}, `{"a":"x;y;z;w","b":"1"}`},
		{"kind,text\nq,x\n", csv.Options{Wanted: []string{"q"}}, `{"kind":"q","text":"x"}`},
		{"q\tb\n\"x\" y\t\"\n", csv.Options{NoQuotes: true}, `{"b":"\"","q":"\"x\" y"}`},
		{"q, b\nx, y\n", csv.Options{Delimiter: ','}, `{"b":" y","q":"x"}`},
		{"n, q, b\n1,\"x, y\", z\n", csv.Options{}, `{"b":"z","n":"1","q":"x, y"}`},
		{"q, b\nx,\" y\"\nx, z\n", csv.Options{}, `{"b":" y","q":"x"} {"b":" z","q":"x"}`},
		{"by,me\nq,b\nx,y\n", csv.Options{HeaderLine: 2}, `{"b":"y","q":"x"}`},
		{"Q,q\nx,y\n", csv.Options{Wanted: []string{"q"}}, `{"Q":"x","q":"y"}`},
	} {
		if got, err := readRows(c.text, c.options); strings.Join(got, " ") != c.want || err != nil {
			t.Errorf("%q: got %s, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func TestMalformedRowsAreRefusedWithTheirLine(t *testing.T) {
	const start = "q,b\n\"two\nlines\",1\n"
	for text, want := range map[string]string{
		start + "x\n":            "line 4, column 1: the row has 1 cells, but the header on line 1 has 2",
		start + "x,y,\n":         "line 4, column 1: the row has 3 cells",
		start + "é 5\" nail,1\n": "line 4, column 4: a stray quote",
		start + "\"a\nb\"c,1\n":  "line 5, column 3: a stray quote",
		start + "x,\"open\n":     "line 4, column 3: this quote is never closed",
		start + "q,b\n":          "line 4, column 1: the header is repeated",
		start + "caf\xe9,1\n":    "line 4, column 4: the text is not valid UTF-8",
		"q,b, q\n1,2,3\n":        `line 1, column 1: the header names both column 1 and column 3 "q"`,
	} {
		_, err := readRows(text, csv.Options{Wanted: []string{"q"}})
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) || fault.HintOf(err) == "" {
			t.Errorf("%q: got %v; want %s, with a hint", text, err, want)
		}
	}
}

func TestQuotesThatMayBeTextAreRefused(t *testing.T) {
	const several, enclosed = "a quote here opens a cell of several lines", "a cell here is in quotes, but on line 3"
	for _, c := range []struct {
		text, want       string
		quoted, unquoted int // rows by each reading
	}{
		{"q\tb\n\"Open\t1\nplain\t2\n5\"\t3\nlast\t4\n", "line 2, column 1: " + several, 2, 4},
		{"q\tb\r\nx\t0\r\ny\t\"1\r\n\r\nz\t2\"\r\n", "line 3, column 1: " + several, 2, 3},
		{"q\tb\n\"Open\t1\nx = \"\"\t2\n5\"\t3\n", "line 2, column 1: " + several, 1, 3},
		{"q|b\n\"Open|1\n5\"|2\n", "line 2, column 1: " + several, 1, 2},
		{"q,b\n\"Open,1\nplain,2\n5\",3\n", "line 2, column 1: " + several, 1, 3},
		{"q\tb\n\"Hello\"\t1\na 5\" nail\t2\n", "line 2, column 1: " + enclosed, 2, 2},
	} {
		_, err := readRows(c.text, csv.Options{})
		hint := fault.HintOf(err)
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c.want) || !strings.Contains(hint, "--quotes") || !strings.Contains(hint, "--no-quotes") {
			t.Errorf("%q: got %v | %s; want %s", c.text, err, hint, c.want)
		}
		quoted, quotedErr := readRows(c.text, csv.Options{Quotes: true})
		unquoted, unquotedErr := readRows(c.text, csv.Options{NoQuotes: true})
		if err := errors.Join(quotedErr, unquotedErr); err != nil || len(quoted) != c.quoted || len(unquoted) != c.unquoted {
			t.Errorf("%q: got %s with quotes and %s without, %v", c.text, quoted, unquoted, err)
		}
	}
}

func TestQuotingThatTheFileShowsIsHonoured(t *testing.T) {
	const doubtful = "\"a\tb\nc\"\t1\n"
	for text, rows := range map[string]int{
		"q\tb\n\"two\nlines\"\t1\n":                    1,
		"q\tb\n" + doubtful + "\"two\nlines\"\t2\n":    2,
		"q\tb\n" + doubtful + "\"say \"\"x\"\"\"\t2\n": 2,
		"\"q\"\t\"b\"\n" + doubtful:                    1,
		"q\tb\n\"Hello\"\t1\n":                         1,
		"q,b\n\"Hello, you\nthere\",1\n":               1,
		"q\n\"one\ntwo\nthree\"\n":                     1,
	} {
		if got, err := readRows(text, csv.Options{Wanted: []string{"q"}}); err != nil || len(got) != rows {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestAnyCellsSurviveAcrossChunks(t *testing.T) {
	cell := rapid.StringMatching(`[ab,;" é\t\n\r]{0,12}`)
	rapid.Check(t, func(r *rapid.T) {
		// A first row of this length puts a chunk's end somewhere in the rows after it.
		long := strings.Repeat("x", 1<<20-rapid.IntRange(0, 200).Draw(r, "margin"))
		text, want := "q,b\n", []string(nil)
		for _, q := range append([]string{long}, rapid.SliceOfN(cell, 10, 20).Draw(r, "cells")...) {
			text += `"` + strings.ReplaceAll(q, `"`, `""`) + "\",1\r\n"
			want = append(want, `{"b":"1","q":`+string(canon.String(q))+`}`)
		}
		if got, err := readRows(text, csv.Options{Delimiter: ','}); err != nil || !cmp.Equal(want, got) {
			r.Fatalf("got %.40q, %v; want %.40q", got, err, want)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("x,\"y\n\"\"\"\n\n1,2")
	f.Add("title\r\nq; b\r\n\"1\"; 2;\r\n")
	f.Fuzz(func(t *testing.T, body string) {
		guessed, _ := readRows(body, csv.Options{Wanted: []string{"q"}})
		for _, row := range guessed {
			if again, err := canon.Parse([]byte(row)); string(again) != row {
				t.Fatalf("%s is not canonical: %v", row, err)
			}
		}
		text := "a,b\n" + strings.ReplaceAll(body, "\r", "") // the library rewrites those
		got, err := readRows(text, csv.Options{Delimiter: ',', HeaderLine: 1})
		records, libraryErr := stdcsv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || libraryErr != nil {
			return // each refuses some rows that the other skips or takes
		}
		var want []string
		for _, record := range records[1:] {
			if strings.Trim(record[0]+record[1], " \t") != "" {
				want = append(want, string(canon.MustMarshal(map[string]string{"a": record[0], "b": record[1]})))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}
