package casetest

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/run/bundle"
	"bobr/lib/cases/scratch"
	"bobr/lib/testkit"
)

// Scorer is a shell script that passes every case, with its first argument in each output and message.
const Scorer = `cut -d'"' -f8 | while read -r id; do
	printf '{"case_id":"%s","value":true,"output":"output %s","message":"message %s"}\n' "$id" "${1-}" "${1-}"
done
`

// Exported returns the export of a completed run named "done", in two chunks, of a dataset named "qa".
func Exported(t testing.TB) []byte {
	t.Helper()
	return []byte(testkit.NewShell(t, "bobr-ingest", "bobr-runplan").Try(`printf %s "$1" > score.sh
		seq -f '{"q": %g}' 3 | bobr-ingest --input q --name qa --batch-cases 2 | bobr-runplan --name done --chunk-size 2 |
			bobr-runplan work -- sh score.sh | bobr-runplan export`, Scorer).Stdout)
}

// Import imports a stream, and ends the process.
func (p *Process) Import(ctx context.Context, stream []byte) (catalog.Run, error) {
	defer p.End()
	owner, err := p.Storage.Default()
	if err != nil {
		return catalog.Run{}, err
	}
	verified, err := bundle.Read(ctx, bytes.NewReader(stream), "stream", owner, new(scratch.Space))
	if err != nil {
		return catalog.Run{}, err
	}
	defer verified.Close()
	return verified.Import(ctx, ingest.Target{Catalog: p.Catalog, Storage: p.Storage, Alias: Alias})
}

// Import imports a stream, which must succeed.
func (e *Env) Import(stream []byte) catalog.Run {
	e.t.Helper()
	run, err := e.Start().Import(e.t.Context(), stream)
	e.must(err)
	return run
}

// Export exports a run, which must succeed.
func (e *Env) Export(idOrName string) []byte {
	e.t.Helper()
	p := e.Start()
	defer p.End()
	run, err := p.Catalog.FindRun(e.t.Context(), idOrName)
	e.must(err)
	var stream bytes.Buffer
	_, err = bundle.Export(e.t.Context(), p.Catalog, p.Storage, run, &stream)
	e.must(err)
	return stream.Bytes()
}

// Holding lists the places that hold text: objects, the catalog's files or tables, and files below the further directories.
func (e *Env) Holding(text string, dirs ...string) (places []string) {
	e.t.Helper()
	if e.Bucket == nil {
		dirs = append(dirs, filepath.Dir(e.Catalog))
	} else {
		dirs, places = append(dirs, e.Bucket.Dir), e.tablesHolding(text)
	}
	for _, dir := range dirs {
		e.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			if bytes.Contains(content, []byte(text)) {
				places = append(places, path)
			}
			return err
		}))
	}
	return places
}

func (e *Env) tablesHolding(text string) (tables []string) {
	rows, err := e.SQL().Query(`SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema()
		AND CASE WHEN table_schema = current_schema() THEN -- so that no other test's table is read
			strpos(query_to_xml(format('SELECT * FROM %I', table_name), FALSE, FALSE, '')::text, $1) > 0 END`, text)
	e.must(err)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var table string
		e.must(rows.Scan(&table))
		tables = append(tables, table)
	}
	e.must(rows.Err())
	return tables
}
