package test_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"bobr/lib/builds/repo/repotest"
	"bobr/lib/cases/input/xlsx/xlsxtest"
	"bobr/lib/testkit"
)

// limitTools are shell functions for making input. What they make without end
// can only be refused before it has been read, and so quickly.
const limitTools = `
endless() { printf %s "$1"; tr '\0' "$2" < /dev/zero; }
repeat() { head -c "$1" /dev/zero | tr '\0' "$2"; }
nested() { repeat "$1" '['; repeat "$1" ']'; }
record() { echo '{"q":1}'; }
ingest() { bobr-ingest --input q --name d "$@"; }
plan() { record | ingest | bobr-runplan create "$@"; }
settle() { bobr-runplan settle "$(plan | bobr-runplan claim --field lease_token)"; }
result() { printf '{"case_id":"%s","value":true,%s' "$(record | ingest | bobr-ingest cat --field id | tail -n 1)" "$1"; }
list() { seq -s , -f "$2" "$1"; }
profile() {
	cat > p.yaml <<END
{profile_id: p, profile_version: "1", defaults: {min_execution_score: 1, fail_on_any_blocking_failure: true},
 scorecard: {gates: [$1]}, case_groups: [{id: g, applies_to: {task_type: generation},
 evaluators: [{id: ${3-e}, ref: r, dimension: d, pass_threshold: 1, normalization: {${2-method: score}}}]}]}
END
	plan --profile p.yaml
}
gate='dimension: d, min_coverage: 1'
publish() { bobr-repo keygen k > /dev/null; bobr-repo publish --repository r --yes "$@"; }
`

// The memory that a process may have, in KiB of data. A document is held whole.
const usualCap, documentCap = "327680", "786432"

func tryCapped(sh *testkit.Shell, memory, script string) testkit.Result {
	sh.Env = append(sh.Env, "GOMAXPROCS=2") // each thread counts against the cap
	return sh.Try(`ulimit -d "$1"; exec timeout 300 sh -euc "$2"`, memory, limitTools+script)
}

// wantRefusal runs script under the cap. It must end with that code, no output, and a short message that has those words.
func wantRefusal(sh *testkit.Shell, memory, script string, code int, message string) {
	sh.T.Helper()
	r := tryCapped(sh, memory, script)
	if r.Code != code || r.Stdout != "" || !strings.Contains(r.Stderr, message) || len(r.Stderr) > 2000 {
		sh.T.Errorf("want exit %d and %q, got %d, stdout %.200q, stderr %.600s", code, message, r.Code, r.Stdout, r.Stderr)
	}
}

// Each limit of size or nesting that a user's input can pass is met with exit 2, no
// output and a message that names it, by a process that may not have much memory.
func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	for name, c := range map[string]struct{ script, message, memory string }{
		"an operand line":       {`endless '' a | bobr-store show`, "16 MiB", usualCap},
		"a request of Go's":     {`endless '' a | bobr-cache gocacheprog > /dev/null`, "64 KiB", usualCap},
		"a body of Go's":        {`echo '{"Command":"put","BodySize":17179869185}' | bobr-cache gocacheprog > /dev/null`, "16 GiB", usualCap},
		"a body that Go claims": {`{ echo '{"Command":"put","BodySize":17179869184}'; echo '"AAAA"'; } | bobr-cache gocacheprog > /dev/null`, "not 17179869184 bytes", usualCap},
		"a ref name":            {`record > f; bobr-store add f --name "$(repeat 201 a)"`, "200", usualCap},
		"nested directories":    {`deep=$(repeat 1025 / | sed 's,/,d/,g'); mkdir t; for i in 1 2 3 4; do mkdir -p u/$deep; mv t u/$deep; mv u t; done; bobr-store add t`, "4096", usualCap},
		"an fs-tree's path":     {`mkdir e; bobr-store add --fs-tree e | bobr-store cat > m; { printf '{"p":"'; repeat 1048577 a; echo '","t":"d","u":0,"g":0,"m":493}'; } >> m; bobr-store add m | bobr-store root`, "1048576", usualCap},
		"a file for --check":    {`endless '' a | bobr-hash --check`, "268435456", documentCap},
		"a request":             {`endless '{"a":"' a | bobr-realize`, "268435456", documentCap},
		"a request file":        {`truncate -s 1T r.json; bobr-realize r.json`, "268435456", usualCap},
		"a request's nesting":   {`{ printf '{"a":'; nested 1000000; } | bobr-realize`, "127", usualCap},
		"a recipe file":         {`endless 'a: ' a | bobr-hash pin /dev/stdin`, "268435456", documentCap},
		"a recipe's nesting":    {`{ printf 'a: '; nested 127; } > r.yaml; bobr-hash pin r.yaml`, "127", usualCap},
		"a glob":                {`echo "{goals: [a], nodes: {a: {tag: TreeSubset, inputs: {tree: a}, config: {include: [$(repeat 4097 a)]}}}}" > r.yaml; bobr-hash pin r.yaml`, "4096", usualCap},
		"a providers file":      {`record > f; endless 'a: ' a | bobr-realize exec --providers /dev/stdin --in f --out o -- cp f o`, "1048576", usualCap},
		"an owner file":         {`repeat 65537 '#' > o.toml; record | ingest --storage o.toml`, "65536", usualCap},
		"an owner's prefix":     {`printf 'provider="s3"\nalias="a"\nbucket="bucket"\nregion="r"\nendpoint="https://127.0.0.1:1"\nprefix="%s"' "$(repeat 257 a)" > o.toml; record | ingest --storage o.toml`, "256", usualCap},
		"a trusted key":         {`bobr-import --from file:///absent/master --trusted-key /dev/zero --all`, "16 MiB", usualCap},
		"a reader's CA bundle":  {`bobr-repo keygen k > /dev/null; bobr-import --from https://127.0.0.1:1/master --trusted-key k.pub --ca-bundle /dev/zero --all`, "16 MiB", usualCap},
		"bobr-repo's CA bundle": {`bobr-repo keygen k > /dev/null; bobr-repo status --master-url https://127.0.0.1:1/master --trusted-key k.pub --ca-bundle /dev/zero`, "16 MiB", usualCap},
		"a signing key":         {`truncate -s 1T big; publish --signing-key big --candidate big`, "signing key", usualCap},
		"a candidate":           {`mkdir r; publish --signing-key k --candidate /dev/zero`, "4 MiB", usualCap},
		"a script_config path":  {`echo "{goals: [a], nodes: {a: {tag: Sandbox, inputs: {_rootfs: a}, config: {steps: [{name: s, run_as: root, cwd: /, argv: [x]}], script_config: $(repeat 21 '{' | sed "s/{/{$(repeat 200 a): /g") a $(repeat 21 '}')}}}}" > r.yaml; bobr-hash pin r.yaml 2> e || { code=$?; tail -c 100 e >&2; exit $code; }`, "4096", usualCap},
		"a dataset file":        {`record > d.jsonl; truncate -s 8589934593 d.jsonl; ingest d.jsonl`, "8 GiB", usualCap},
		"a Parquet file":        {`printf PAR1 > d.parquet; truncate -s 8589934593 d.parquet; ingest d.parquet`, "8 GiB", usualCap},
		"a dataset_version":     {`printf '{"dataset_id":"00000000-0000-4000-8000-000000000000","dataset_version":"%s","cases":[]}' "$(repeat 1025 a)" | bobr-hash dataset -`, "1024", usualCap},
		"--concurrency":         {`record | ingest --concurrency 257`, "256", usualCap},
		"--requests":            {`record | ingest --requests 33`, "32", usualCap},
		"cleanup's --limit":     {`bobr-ingest cleanup --all --limit 257`, "256", usualCap},
		"index levels":          {`seq -f '{"q":%g}' 257 | ingest --batch-cases 1 --page-entries 2`, "8 levels", usualCap},
		"a JSON record":         {`endless '{"q":"' a | ingest`, "8388608", usualCap},
		"a raised record":       {`endless '{"q":"' a | ingest --batch-bytes 67108864`, "67108864", documentCap},
		"a compressed record":   {`endless '{"q":"' a | gzip -1 | ingest`, "8388608", usualCap},
		"a listed record":       {`endless '[{"q":"' a | ingest`, "8388608", usualCap},
		"a CSV record":          {`{ echo q; endless '"' a; } | ingest --input-format csv`, "8388608", usualCap},
		"a CSV row of commas":   {`{ echo q,r; endless '' ,; } | ingest --input-format csv`, "8388608", usualCap},
		"a CSV header":          {`endless q, a | ingest --input-format csv`, "header", usualCap},
		"beside the records":    {`{ printf '{"a":"'; repeat 8388608 a; echo '","rows":[{"q":1}]}'; } | ingest --records rows`, "limit", usualCap},
		"a record's nesting":    {`{ printf '{"q":'; nested 125; echo '}'; } | ingest`, "125", usualCap},
		"endless nesting":       {`endless '{"q":' '[' | ingest`, "line 1", usualCap},
		"a YAML dataset":        {`endless '- q: ' a | ingest --input-format yaml`, "16 MiB", usualCap},
		"YAML aliases":          {`{ echo '- q: &a0 [a]'; for i in $(seq 40); do echo "- q: &a$i [*a$((i - 1)), *a$((i - 1))]"; done; } > d.yaml; ingest d.yaml`, "256 MiB", documentCap},
		"a zstd window":         {`printf '\050\265\057\375\000\220\001\000\000' | ingest`, "window", usualCap},
		"temporary files":       {`yes "{\"q\":\"$(repeat 200 a)\"}" | ingest --scratch-bytes 1000000`, "--scratch-bytes", usualCap},
		"a dataset's name":      {`record | bobr-ingest --input q --name "$(repeat 1025 a)"`, "1024", usualCap},
		"a dataset's label":     {`record | ingest --label "$(repeat 1025 a)"`, "1024", usualCap},
		"--batch-bytes":         {`record | ingest --batch-bytes 67108865`, "67108864", usualCap},
		"--batch-cases":         {`record | ingest --batch-cases 65537`, "65536", usualCap},
		"--page-entries":        {`record | ingest --page-entries 4097`, "4096", usualCap},
		"--page-bytes":          {`record | ingest --page-bytes 8388609`, "8388608", usualCap},
		"a profile":             {`endless 'a: ' a | plan --profile /dev/fd/3 3<&0`, "8388608", usualCap},
		"a profile's nesting":   {`{ printf '{"a":'; nested 125; echo '}'; } > p.json; plan --profile p.json`, "125", usualCap},
		"gates":                 {`profile "$(list 65 "{id: g%g, $gate}")"`, "64", usualCap},
		"a gate's tags":         {`profile "{id: g, $gate, tags_all: [$(list 17 t%g)]}"`, "16", usualCap},
		"a gate's tag":          {`profile "{id: g, $gate, tags_all: [$(repeat 129 t)]}"`, "128", usualCap},
		"a binding's id":        {`profile '' 'method: score' "$(repeat 1025 e)"`, "1,024", usualCap},
		"ordinal labels":        {`profile '' "method: ordinal, values: {$(list 257 'l%g: 1')}"`, "256", usualCap},
		"an ordinal label":      {`profile '' "method: ordinal, values: {$(repeat 257 l): 1}"`, "256", usualCap},
		"a unit":                {`profile '' "method: numeric, unit: $(repeat 65 u), mapping: {type: linear, min: 0, max: 1, direction: lower_is_better}"`, "64", usualCap},
		"points":                {`profile '' "method: numeric, mapping: {type: piecewise_linear, points: [$(list 257 '{value: %g, score: 1}')]}"`, "256", usualCap},
		"cutpoints":             {`profile '' "method: numeric, mapping: {type: thresholds, min: 0, max: 300, cutpoints: [$(list 256 %g)], scores: [$(list 257 0.%g)]}"`, "255", usualCap},
		"a run's name":          {`plan --name "$(repeat 1025 a)"`, "1024", usualCap},
		"--meta":                {`plan --meta "a=$(repeat 65536 a)"`, "64 KiB", usualCap},
		"--chunk-size":          {`plan --chunk-size 101`, "100", usualCap},
		"--jobs":                {`plan | bobr-runplan work --jobs 1025 -- true`, "1024", usualCap},
		"--lease":               {`plan | bobr-runplan claim --lease 169h`, "168h", usualCap},
		"a line of results":     {`endless '{"output":"' a | settle`, "8 MiB", usualCap},
		"text among results":    {`yes | settle`, "line 1", usualCap},
		"a result's nesting":    {`{ result '"output":'; nested 120; echo '}'; } > r; settle < r`, "120", usualCap},
		"a result's output":     {`{ result '"output":"'; repeat 1048575 a; echo '"}'; } > r; settle < r`, "output", usualCap},
		"--repeat":              {`plan --repeat 1025`, "1024", usualCap},
		"a chunk's repeats":     {`plan --repeat 101 --chunk-size 100`, "10000", usualCap},
		"--evaluator":           {`plan | bobr-runplan work --evaluator "$(repeat 257 a)" -- true`, "256", usualCap},
		"a faulty result":       {`{ result '"output":NaN,'; repeat 1500000 "'a':"; echo; } > r; settle < r`, "not a JSON result", usualCap},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(testkit.NewShell(t), c.memory, c.script, 2, c.message)
		})
	}
}

func TestAnExportPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	testkit.Program(t, "zstd")
	for entry, limit := range map[string]string{
		"export.json": "16777216", "configuration.json": "8388608", "dataset/00000000.jsonl": "8388608",
		"chunks/00000000/results.jsonl": "134217728", "chunks/00000000/outputs-0.jsonl": "134217728",
	} {
		t.Run(entry, func(t *testing.T) {
			t.Parallel()
			code := 2
			if strings.HasPrefix(entry, "dataset") { // whose cases were within that limit when they were exported
				code = 1
			}
			wantRefusal(testkit.NewShell(t), usualCap, `result '"output":1}' | settle > settled; bobr-runplan export < settled | zstd -dq | tar -xv > entries
				truncate -s 7G `+entry+`; tar -cT entries | zstd -q | BOBR_HOME=other bobr-runplan import`, code, limit)
		})
	}
}

func TestADeepParquetSchemaIsRefusedUnderAMemoryCap(t *testing.T) {
	for _, depth := range []int{61, 100_000} {
		t.Run(strconv.Itoa(depth), func(t *testing.T) {
			t.Parallel()
			group := format.SchemaElement{Name: "q", NumChildren: thrift.New[int32](1), RepetitionType: thrift.New(format.Required)}
			leaf := format.SchemaElement{Name: "q", Type: thrift.New(format.Int32), RepetitionType: group.RepetitionType}
			schema := append(slices.Repeat([]format.SchemaElement{group}, depth), leaf) // the first is the root
			footer, err := thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{Version: 1, Schema: schema})
			repotest.Must(t, err)
			file := slices.Concat([]byte("PAR1"), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
			sh := testkit.NewShell(t)
			repotest.Must(t, os.WriteFile(sh.Dir+"/deep.parquet", file, 0o644))
			wantRefusal(sh, usualCap, "ingest deep.parquet", 2, "nest more than 60")
		})
	}
}

func TestASmallWorkbookThatUnpacksToMuchIsRefusedUnderAMemoryCap(t *testing.T) {
	const text, use = "<si><t>q</t></si>", `<c t="s"><v>0</v></c>`
	for message, parts := range map[string]struct {
		rows, sharedStrings string
		times               int // of the rows
	}{
		"128 MiB":              {strings.Repeat(" ", 1<<20), text, 128},
		"2000000 XML elements": {"", strings.Repeat("<si/>", 2_000_000), 1},
		"8388608":              {"<row>" + strings.Repeat(use, 16_000) + "</row>", "<si><t>" + strings.Repeat("a", 1<<20) + "</t></si>", 1},
		"50000000 cells":       {`<row><c r="XFD1"><v>1</v></c></row>`, text, 5000},
	} {
		t.Run(message, func(t *testing.T) {
			t.Parallel()
			file := xlsxtest.Workbook(t, strings.Repeat(parts.rows, parts.times), parts.sharedStrings)
			sh := testkit.NewShell(t)
			repotest.Must(t, os.WriteFile(sh.Dir+"/d.xlsx", file, 0o644))
			wantRefusal(sh, usualCap, "ingest d.xlsx", 2, message)
		})
	}
}

func TestAVastParquetDecimalIsRefusedUnderAMemoryCap(t *testing.T) {
	const scale = 1 << 30
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("", parquet.Group{"q": parquet.Decimal(scale, scale, parquet.ByteArrayType)}))
	_, err := w.WriteRows([]parquet.Row{{parquet.ByteArrayValue([]byte{1}).Level(0, 0, 0)}})
	repotest.Must(t, errors.Join(err, w.Close()))
	sh := testkit.NewShell(t)
	repotest.Must(t, os.WriteFile(sh.Dir+"/d.parquet", file.Bytes(), 0o644))
	wantRefusal(sh, usualCap, "ingest d.parquet", 2, "more than 1000 digits")
}
