package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// shape is a kind of case: fields writes every member but id and task_type.
type shape struct {
	name   string
	fields func(*rand.Rand) string
}

var escape = strings.NewReplacer(`"`, `\"`, "\n", `\n`, "ï", `\u00ef`).Replace

var (
	prose = shape{"prose", func(r *rand.Rand) string {
		return fmt.Sprintf(`"input":{"question":"%s","context":{"weight":%.3f,"passage":"%s","level":%d}},"tags":["math","set%d"],`+
			`"expected":{"text":"%s","confidence":%v},"metadata":{"source":"generated","latency":%.2f,"reviewed":%t}`,
			escape(sentence(r, 250)), r.Float64(), escape(sentence(r, 300)), r.IntN(10), r.IntN(64),
			escape(sentence(r, 150)), r.Float64(), 1000*r.Float64(), r.IntN(2) == 0)
	}}
	tiny    = shape{"tiny", func(r *rand.Rand) string { return fmt.Sprintf(`"input":"%d+%d"`, r.IntN(1e5), r.IntN(1e5)) }}
	massive = shape{"massive", func(r *rand.Rand) string { return `"input":"` + escape(sentence(r, 1<<20)) + `"` }}
	numbers = shape{"numbers", func(r *rand.Rand) string {
		return `"input":[` + join(50, func(int) string { return fmt.Sprint(r.NormFloat64()) }) + `]`
	}}
	escapes = shape{"escapes", func(r *rand.Rand) string {
		return `"input":"` + join(100, func(int) string { return fmt.Sprintf(`\u%04x\t\"`, 0x100+r.IntN(0x3000)) }) + `"`
	}}
	manyKeys = shape{"keys", func(r *rand.Rand) string {
		order := r.Perm(10_000)
		return `"input":{` + join(len(order), func(i int) string { return fmt.Sprintf(`"key%d":%d`, order[i], i) }) + `}`
	}}
)

func join(n int, item func(int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

// cases sets $CASES to a native JSONL dataset.
func (l *lab) cases(s shape, n int) {
	l.vars["CASES"] = l.stream(fmt.Sprintf("%s-%d.jsonl", s.name, n), func(w *bufio.Writer, r *rand.Rand) {
		fmt.Fprintln(w, `{"schema":"vigilo/dataset-upload/v1","fields":{"dataset_id":"00000000-0000-4000-8000-000000000001","dataset_version":"1"}}`)
		for range n {
			fmt.Fprintf(w, `{"task_type":"generation","id":"%08x-%04x-4000-8000-%012x",%s}`+"\n", r.Uint32(), r.IntN(1<<16), r.Int64N(1<<48), s.fields(r))
		}
	})
}

type record struct {
	Question string  `json:"question" parquet:"question"`
	Answer   string  `json:"answer" parquet:"answer"`
	Level    int64   `json:"level" parquet:"level"`
	Weight   float64 `json:"weight" parquet:"weight"`
}

// records sets $RECORDS to a table of n records of about 1 KB in that format.
func (l *lab) records(format string, n int) {
	l.vars["RECORDS"] = l.stream(fmt.Sprintf("records-%d.%s", n, format), func(w *bufio.Writer, r *rand.Rand) {
		put, finish := recordWriter(format, w)
		for range n {
			l.check(put(record{sentence(r, 600), sentence(r, 300), r.Int64N(10), float64(r.IntN(1000)) / 1000}))
		}
		l.check(finish())
	})
}

func recordWriter(format string, w *bufio.Writer) (put func(record) error, finish func() error) {
	switch format {
	case "csv":
		table := csv.NewWriter(w)
		fmt.Fprintln(w, "question,answer,level,weight")
		return func(r record) error {
			return table.Write([]string{r.Question, r.Answer, strconv.FormatInt(r.Level, 10), fmt.Sprint(r.Weight)})
		}, func() error { table.Flush(); return table.Error() }
	case "parquet":
		table := parquet.NewGenericWriter[record](w, parquet.Compression(&parquet.Snappy))
		return func(r record) error { _, err := table.Write([]record{r}); return err }, table.Close
	case "json":
		separator := "["
		return func(r record) error {
			fmt.Fprint(w, separator)
			separator = ","
			return json.NewEncoder(w).Encode(r)
		}, func() error { return w.WriteByte(']') }
	}
	return func(r record) error { return json.NewEncoder(w).Encode(r) }, func() error { return nil }
}

// gateProfile has one gate for each of the tags that prose cases carry.
func gateProfile() string {
	return `{"profile_id":"bench","profile_version":"1","defaults":{"min_execution_score":0.5,"fail_on_any_blocking_failure":false},
"case_groups":[{"id":"all","applies_to":{"task_type":"generation"},"evaluators":[{"id":"score","ref":"score","dimension":"quality","pass_threshold":0.5}]}],
"scorecard":{"gates":[` + join(64, func(i int) string {
		return fmt.Sprintf(`{"id":"set%d","dimension":"quality","tags_all":["set%[1]d"],"min_mean_score":0.5}`, i)
	}) + `]}}`
}
