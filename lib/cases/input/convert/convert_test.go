package convert_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/blake3"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input/convert"
	"bobr/lib/cases/input/xlsx/xlsxtest"
	"bobr/lib/fault"
)

// run converts files, given as names and contents in turn, in an empty directory.
func run(t *testing.T, o convert.Options, files ...string) (fields dataset.Fields, cases []canon.Value, err error) {
	t.Helper()
	t.Chdir(t.TempDir())
	var paths []string
	for i := 0; i < len(files); i += 2 {
		paths = append(paths, *must(&files[i], os.WriteFile(files[i], []byte(files[i+1]), 0o600)))
	}
	source, err := convert.Open(t.Context(), paths, o)
	if err != nil {
		return fields, nil, err
	}
	defer source.Close()
	_, err = source.Scan(t.Context(), func(b *dataset.Block) error {
		for _, c := range b.Cases {
			var stored dataset.Block
			if err := stored.AddStored(c.Source); err != nil {
				t.Errorf("%s: %v", c.Source, err)
				return err
			}
			cases = append(cases, stored.Cases[0].Source)
		}
		return nil
	})
	return source.Fields, cases, err
}

func mapped(m convert.Mapping) convert.Options {
	if m.Input == nil {
		m.Input = []string{"q"}
	}
	return convert.Options{Mapping: m}
}

// brief leaves out what every converted case has.
func brief(cases []canon.Value) string {
	var texts []string
	for _, c := range cases {
		texts = append(texts, strings.NewReplacer(`"id":`+string(c.Get("id"))+",", "", `,"task_type":"generation"`, "").Replace(string(c)))
	}
	return strings.Join(texts, " ")
}

func TestMappings(t *testing.T) {
	type list = []string
	for _, c := range []struct {
		mapping          convert.Mapping
		file, text, want string
	}{
		{convert.Mapping{Expected: list{"a"}}, "lines.json", `{"q":9007199254740993,"z":1.0}` + "\n" + `{"q":null,"a":"<\u0000 ","z":[0.7]}`,
			`{"input":9007199254740993,"metadata":{"z":1.0}} {"expected":"<\u0000 ","input":null,"metadata":{"z":[0.7]}}`},
		{convert.Mapping{}, "misnamed.csv", `[{"q":1},{"q":2}]`, `{"input":1} {"input":2}`},
		{convert.Mapping{}, "pretty.jsonl", "{\n \"q\": 1\n}\n{\n \"q\": 2\n}\n", `{"input":1} {"input":2}`},
		{convert.Mapping{}, "list", "# note\n- q: no\n- q: 12:30\n", `{"input":"no"} {"input":"12:30"}`},
		{convert.Mapping{}, "table", "q,n\n007,True\n", `{"input":"007","metadata":{"n":"True"}}`},
		{convert.Mapping{Input: list{"q", "b"}, TaskType: "x"}, "f", `{"q":1,"b":2}` + "\n" + `{"q":3}`,
			`{"input":{"b":2,"q":1},"task_type":"x"} {"input":{"q":3},"task_type":"x"}`},
		{convert.Mapping{Input: list{"/v/a~1b/1"}, Context: list{"/c"}}, "f", `{"v":{"a/b":[1,2]},"c":3}`, `{"context":3,"input":2,"metadata":{"v":{"a/b":[1,2]}}}`},
		{convert.Mapping{Input: list{"/a/t", "/b/t"}}, "f", `{"a":{"t":1},"b":{"t":2}}`, `{"input":{"/a/t":1,"/b/t":2},"metadata":{"a":{"t":1},"b":{"t":2}}}`},
		{convert.Mapping{Input: list{"/a/t"}}, "f", `{"/a/t":1}`, `{"input":1}`},
		{convert.Mapping{Tags: list{"t", "u"}, TagsSeparator: ",", Group: "g"}, "f", `{"q":1,"t":"b, a\\,c,,","u":["x,y",2],"g":7}` + "\n" + `{"q":2,"t":"","g":null}`,
			`{"case_group":"7","input":1,"tags":["b","a,c","x,y","2"]} {"input":2}`},
		{convert.Mapping{JSON: list{"j", "q"}, Expected: list{"/j/a"}}, "f.csv", "q,j\n1.50,\"{\"\"a\"\": [1]}\"\n2,\n",
			`{"expected":[1],"input":1.5,"metadata":{"j":{"a":[1]}}} {"input":2,"metadata":{"j":null}}`},
	} {
		if _, cases, err := run(t, mapped(c.mapping), c.file, c.text); brief(cases) != c.want || err != nil {
			t.Errorf("%s: got %s, %v\nwant %s", c.text, brief(cases), err, c.want)
		}
	}
}

func derived(format string, args ...any) string {
	sum := blake3.Sum256(fmt.Appendf(nil, format, args...))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return uuid.UUID(sum[:16]).String()
}

func TestIDsFollowFromTheNameAndTheRecord(t *testing.T) {
	shards := []string{"train-00000-of-00002.jsonl", `{"q":1,"k":"a/1"}`, "train-00001-of-00002.yaml", "- {q: 1, k: 7}"}
	id := derived(`{"name":"train"}`)
	for column, members := range map[string][]string{"": {`"record":0`, `"record":1`}, "k": {`"source_id":"a/1"`, `"source_id":7`}} {
		fields, cases, err := run(t, mapped(convert.Mapping{ID: column}), shards...)
		if err != nil || string(fields.Text) != `{"dataset_id":"`+id+`","name":"train"}` {
			t.Fatalf("got %s, %v", fields.Text, err)
		}
		for i, member := range members {
			if want := derived(`{"dataset_id":%q,%s}`, id, member); cases[i].Get("id").Text() != want || column != "" && !strings.Contains(string(cases[i]), member) {
				t.Errorf("got %s, want id %s from %s", cases[i], want, member)
			}
		}
	}
}

func TestEmptyShardsAddNothing(t *testing.T) {
	var otherSchema bytes.Buffer
	must(0, parquet.Write(&otherSchema, []struct{ Other int }{}))
	_, want, _ := run(t, mapped(convert.Mapping{}), "f.csv", "q\n1\n2\n")
	for name, empty := range map[string]string{"f0.jsonl": "", "f0.json": "[]", "f0.yaml": "[]", "f0.csv": "q\n", "f0.parquet": otherSchema.String()} {
		_, got, err := run(t, mapped(convert.Mapping{}), name, empty, "f1.csv", "q\n1\n", name, empty, "f2.csv", "q\n2\n", name, empty)
		if err != nil || len(got) != 2 || fmt.Sprintf("%s", got) != fmt.Sprintf("%s", want) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
		}
	}
}

func TestAWorkbookIsToldByItsContentAndEqualsItsCSV(t *testing.T) {
	const rows = `<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row><row><c t="s"><v>1</v></c><c><v>4</v></c></row>`
	book := string(xlsxtest.Workbook(t, rows, "<si><t>q</t></si><si><t>é</t></si>"))
	o := mapped(convert.Mapping{})
	_, want, _ := run(t, o, "f.csv", "q,é\né,4\n")
	for _, files := range [][]string{{"f.xlsx", book}, {"f.csv", book}, {"f.xlsx", "q,é\né,4\n"}} {
		if _, got, err := run(t, o, files...); err != nil || len(got) != 1 || string(got[0]) != string(want[0]) {
			t.Errorf("%s: got %s, %v; want %s", files[0], got, err, want)
		}
	}
	if fields, _, err := run(t, o, "f.xlsx.csv", "q\n1\n"); fields.Name != "f.xlsx" {
		t.Errorf("an export is called %q, %v", fields.Name, err)
	}
	if _, _, err := run(t, convert.Options{Sheet: "S"}, "f.xlsx", book); fault.HintOf(err) != "try adding --input q" {
		t.Errorf("without a mapping: got %v | %s", err, fault.HintOf(err))
	}
	o.Sheet = "S"
	if _, _, err := run(t, o, "f.csv", "q\n1\n"); fault.HintOf(err) != "leave out --sheet" {
		t.Errorf("a sheet of CSV: got %v", err)
	}
}

func TestFieldsBesideTheRecordsAreKept(t *testing.T) {
	o := mapped(convert.Mapping{})
	o.Records, o.Name, o.Label = "rows", "n", "v1"
	first, ours := `{"name":"theirs","source_name":0,"rows":[{"q":1}]}`, `{"dataset_id":"`+derived(`{"name":"n"}`)+`","dataset_version":"v1","name":"n",`
	for second, want := range map[string]string{
		"{rows: [{q: 2}], name: theirs, source_name: 0}": `"source_name":0,"source_source_name":"theirs"}`,
		"rows: [{q: 2}]": `"source_fields":[{"name":"theirs","source_name":0},{}]}`,
	} {
		if fields, cases, err := run(t, o, "a.json", first, "b.yaml", second); string(fields.Text) != ours+want || len(cases) != 2 {
			t.Errorf("got %s, %d cases, %v", fields.Text, len(cases), err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	type list = []string
	plain, byID := mapped(convert.Mapping{}), mapped(convert.Mapping{ID: "k"})
	nested := func(depth int) string {
		return `{"q":1,"m":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
	}
	for _, c := range []struct {
		options convert.Options
		files   list
		want    string
	}{
		{mapped(convert.Mapping{Expected: list{"A"}}), list{"f", `{"q":1}` + "\n" + `{"q":1,"a":2}`}, `no record of f has "A"; the columns are "a", "q" | did you mean "a"?`},
		{mapped(convert.Mapping{Input: list{"a.b"}}), list{"f", `{"a":{"b":1}}`}, `JSON Pointer: /a/b`},
		{plain, list{"f.csv", "a,b\n1,2\n"}, `f.csv has no column "q"; the columns are "a", "b"`},
		{plain, list{"f.csv", "Task,Key\nq,b\n1,2\n"}, "line 2 has that column; if it is the header, give --header-line 2"},
		{plain, list{"f.csv", "q,b\n\n"}, "f.csv has only a header"},
		{plain, list{"f1.csv", "q\n1\n", "f2.csv", "b\n1\n"}, `f2.csv has no column "q"`},
		{plain, list{"f.json", "[{\"q\":1},\u00a0{\"q\":2}]"}, "column 10: expected JSON, found a no-break space (U+00A0)"},
		{plain, list{"f.json", "[]"}, "f.json has no records"},
		{plain, list{"f1.csv", "q\n", "f2.json", "[]"}, "f1.csv and 1 more has no cases"},
		{plain, list{"f1.csv", "q\n1\n", "f2.csv", ""}, "f2.csv is empty"},
		{plain, list{"a.csv", "q\n1\n", "b.csv", "q\n1\n"}, "give --name"},
		{plain, list{"f.csv", "q\ncaf\xe9\n"}, "--encoding"},
		{plain, list{"f.csv", "q\x00\n\x00"}, "--encoding utf-16le"},
		{plain, list{"f.parquet", "q\n1\n"}, "not Parquet"},
		{plain, list{"f.json", `{"x":1,"rows":[{"q":1}]}`}, "add --records rows"},
		{plain, list{"f.json", "[\n{\"q\":1},\n 2]"}, "line 3, column 2: a record must be an object"},
		{plain, list{"f.json", "[\r{\"q\":1},\r{\r\"q\":x}]"}, "line 4, column 5: expected"},
		{plain, list{"f.jsonl", "{\"q\":1}\r{\"q\":1}\r{\"q\":x}\r"}, "line 3, column 6: expected"},
		{plain, list{"f.jsonl", "{\"q\":\r1}\n{\"q\":x}\n"}, "line 2, column 6: expected"},
		{plain, list{"f.csv", "q,b\r1,2\r\"a\rb\"c,2\r"}, "line 4, column 3: a stray quote"},
		{plain, list{"f.jsonl", "{\"q\":\"é \x83\\ \"}"}, "line 1, column 9: the text is not valid UTF-8"},
		{plain, list{"f.jsonl", `{"q":"` + strings.Repeat("é", 50) + "\xed\xa0\x80\"}"}, "line 1, column 57: the text is not valid UTF-8"},
		{plain, list{"f.yaml", "- q: 1\n---\n- q: 2\n"}, "a second YAML document"},
		{plain, list{"f", nested(124) + "\n" + nested(125)}, "line 2, column 136: arrays and objects nest more than 125 deep"},
		{mapped(convert.Mapping{JSON: list{"q"}}), list{"f.csv", "q\n1\nx\n"}, `line 3, column 1: column "q" is not JSON`},
		{mapped(convert.Mapping{Tags: list{"q"}}), list{"f", `{"q":[{}]}`}, `a tag in "q" must be a string`},
		{byID, list{"f1.csv", "q,k\n1,a\n", "f2.csv", "k,q\nb,1\na,2\n"}, "f2.csv: line 3, column 1: the id is repeated: the case at f1.csv: line 2"},
		{byID, list{"f", `{"q":1,"k":"a\u0000"}`}, "NUL"},
		{byID, list{"f", `{"q":1,"k":null}`}, "must be a string or an integer, not null"},
		{convert.Options{}, list{"my file.csv", "n,The Question,Answer\n"}, `the columns are "n", "The Question", "Answer" | try adding --input 'The Question' --expected Answer`},
		{convert.Options{}, list{"f.json", `{"rows":[{"prompt":1}]}`}, "try adding --records rows --input prompt"},
		{convert.Options{}, list{"f.json", `[{"prompt":1}]`}, "try adding --input prompt"},
		{convert.Options{}, list{"f.jsonl", `{"text":1,"turns":[{"a":1}]}`}, "try adding --input text"},
	} {
		_, _, err := run(t, c.options, c.files...)
		if !errors.Is(err, fault.Invalid) && !errors.Is(err, fault.Usage) || !strings.Contains(err.Error()+" | "+fault.HintOf(err), c.want) {
			t.Errorf("%.80q: got %v | %s\nwant %s", c.files, err, fault.HintOf(err), c.want)
		}
	}
}

func TestLegacyEncodings(t *testing.T) {
	for name, text := range map[string]string{"latin-1": "q\n\xb0\n", "Shift_JIS": "q\n\x81\x8b\n", "utf-16be": "\x00q\x00\n\x00\xb0", "cp437": "q\n\xf8"} {
		o := mapped(convert.Mapping{})
		o.Read.Encoding = must(convert.ParseEncoding(name))
		if _, cases, err := run(t, o, "f.csv", text); brief(cases) != `{"input":"°"}` {
			t.Errorf("%s: got %s, %v", name, cases, err)
		}
	}
	o := mapped(convert.Mapping{})
	o.Read.Encoding = must(convert.ParseEncoding("shift_jis"))
	if _, cases, err := run(t, o, "f.csv", "q\nok\na\x81\n"); err == nil || !strings.Contains(err.Error(), "line 3, column 2") {
		t.Errorf("a byte that the encoding lacks gave %s, %v", cases, err)
	}
}
