package test_test

import (
	"strings"
	"testing"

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
`

// Each limit of size or nesting that a user's input can pass is met with exit 2, no
// output and a message that names it, by a process that may not have much memory.
// The limits on what servers send are tested with their readers.
func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	const usualCap, documentCap = "327680", "786432" // KiB of data; a document is held whole
	for name, c := range map[string]struct{ script, message, memory string }{
		"an operand line":     {`endless '' a | bobr-store show`, "16 MiB", usualCap},
		"a ref name":          {`record > f; bobr-store add f --name "$(repeat 201 a)"`, "200", usualCap},
		"nested directories":  {`deep=$(repeat 1025 / | sed 's,/,d/,g'); mkdir t; for i in 1 2 3 4; do mkdir -p u/$deep; mv t u/$deep; mv u t; done; bobr-store add t`, "4096", usualCap},
		"a file for --check":  {`endless '' a | bobr-hash --check`, "268435456", documentCap},
		"a request":           {`endless '{"a":"' a | bobr-realize`, "268435456", documentCap},
		"a request file":      {`truncate -s 1T r.json; bobr-realize r.json`, "268435456", usualCap},
		"a request's nesting": {`{ printf '{"a":'; nested 1000000; } | bobr-realize`, "127", usualCap},
		"a recipe file":       {`endless 'a: ' a | bobr-hash pin /dev/stdin`, "268435456", documentCap},
		"a recipe's nesting":  {`{ printf 'a: '; nested 127; } > r.yaml; bobr-hash pin r.yaml`, "127", usualCap},
		"a glob":              {`echo "{goals: [a], nodes: {a: {tag: TreeSubset, inputs: {tree: a}, config: {include: [$(repeat 4097 a)]}}}}" > r.yaml; bobr-hash pin r.yaml`, "4096", usualCap},
		"a providers file":    {`record > f; endless 'a: ' a | bobr-realize exec --providers /dev/stdin --in f --out o -- cp f o`, "1048576", usualCap},
		"an owner file":       {`repeat 65537 '#' > o.toml; record | ingest --storage o.toml`, "65536", usualCap},
		"a JSON record":       {`endless '{"q":"' a | ingest`, "8388608", usualCap},
		"a raised record":     {`endless '{"q":"' a | ingest --batch-bytes 67108864`, "67108864", documentCap},
		"a compressed record": {`endless '{"q":"' a | gzip -1 | ingest`, "8388608", usualCap},
		"a listed record":     {`endless '[{"q":"' a | ingest`, "8388608", usualCap},
		"a CSV record":        {`{ echo q; endless '"' a; } | ingest --input-format csv`, "8388608", usualCap},
		"a CSV row of commas": {`{ echo q,r; endless '' ,; } | ingest --input-format csv`, "8388608", usualCap},
		"a CSV header":        {`endless q, a | ingest --input-format csv`, "header", usualCap},
		"beside the records":  {`{ printf '{"a":"'; repeat 8388608 a; echo '","rows":[{"q":1}]}'; } | ingest --records rows`, "limit", usualCap},
		"a record's nesting":  {`{ printf '{"q":'; nested 125; echo '}'; } | ingest`, "125", usualCap},
		"endless nesting":     {`endless '{"q":' '[' | ingest`, "line 1", usualCap},
		"a YAML dataset":      {`endless '- q: ' a | ingest --input-format yaml`, "16 MiB", usualCap},
		"YAML aliases":        {`{ echo '- q: &a0 [a]'; for i in $(seq 40); do echo "- q: &a$i [*a$((i - 1)), *a$((i - 1))]"; done; } > d.yaml; ingest d.yaml`, "256 MiB", documentCap},
		"a zstd window":       {`printf '\050\265\057\375\000\220\001\000\000' | ingest`, "window", usualCap},
		"temporary files":     {`yes "{\"q\":\"$(repeat 200 a)\"}" | ingest --scratch-bytes 1000000`, "--scratch-bytes", usualCap},
		"a dataset's name":    {`record | bobr-ingest --input q --name "$(repeat 1025 a)"`, "1024", usualCap},
		"a dataset's label":   {`record | ingest --label "$(repeat 1025 a)"`, "1024", usualCap},
		"--batch-bytes":       {`record | ingest --batch-bytes 67108865`, "67108864", usualCap},
		"--batch-cases":       {`record | ingest --batch-cases 65537`, "65536", usualCap},
		"--page-entries":      {`record | ingest --page-entries 4097`, "4096", usualCap},
		"--page-bytes":        {`record | ingest --page-bytes 8388609`, "8388608", usualCap},
		"a profile":           {`endless 'a: ' a | plan --profile /dev/fd/3 3<&0`, "8388608", usualCap},
		"a profile's nesting": {`{ printf '{"a":'; nested 125; echo '}'; } > p.json; plan --profile p.json`, "125", usualCap},
		"a run's name":        {`plan --name "$(repeat 1025 a)"`, "1024", usualCap},
		"--meta":              {`plan --meta "a=$(repeat 65536 a)"`, "64 KiB", usualCap},
		"--chunk-size":        {`plan --chunk-size 101`, "100", usualCap},
		"--jobs":              {`plan | bobr-runplan work --jobs 1025 -- true`, "1024", usualCap},
		"--lease":             {`plan | bobr-runplan claim --lease 169h`, "168h", usualCap},
		"a line of results":   {`endless '{"output":"' a | settle`, "8 MiB", usualCap},
		"a result's nesting":  {`{ result '"output":'; nested 120; echo '}'; } > r; settle < r`, "120", usualCap},
		"a result's output":   {`{ result '"output":"'; repeat 1048575 a; echo '"}'; } > r; settle < r`, "output", usualCap},
		"a result's message":  {`{ result '"message":"'; repeat 1025 a; echo '"}'; } > r; settle < r`, "1024", usualCap},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := testkit.NewShell(t)
			sh.Env = append(sh.Env, "GOMAXPROCS=2") // each thread counts against the cap
			r := sh.Try(`ulimit -d "$1"; exec timeout 300 sh -euc "$2"`, c.memory, limitTools+c.script)
			if r.Code != 2 || r.Stdout != "" || !strings.Contains(r.Stderr, c.message) || len(r.Stderr) > 2000 {
				t.Errorf("want exit 2 and %q, got %d, stdout %.200q, stderr %.600s", c.message, r.Code, r.Stdout, r.Stderr)
			}
		})
	}
}
