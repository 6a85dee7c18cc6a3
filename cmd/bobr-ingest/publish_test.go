package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sync/errgroup"

	"bobr/lib/blob/blobtest"
	"bobr/lib/cases/casetest"
	"bobr/lib/objstore/faulty"
	"bobr/lib/testkit"
)

func TestPublishScripts(t *testing.T) {
	casetest.EachOpener(t, func(t *testing.T, open func(testing.TB) *casetest.Env) {
		testkit.Scripts(t, testscript.Params{Dir: "testdata/publish", Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, open(env.T().(testing.TB)).Vars()...)
			return nil
		}}, "bobr-ingest")
	})
}

// ruleShell has the file rule.jsonl, of so many cases.
func ruleShell(t *testing.T, env *casetest.Env, cases int) *testkit.Shell {
	shell := env.Shell("bobr-ingest", "bobr-runplan")
	if err := os.WriteFile(filepath.Join(shell.Dir, "rule.jsonl"), casetest.Rule(cases), 0o644); err != nil {
		t.Fatal(err)
	}
	return shell
}

func wantExit(t *testing.T, r testkit.Result, code int, stderr string) {
	t.Helper()
	if r.Code != code || !strings.Contains(r.Stderr, stderr) {
		t.Fatalf("exit %d, want %d and %q in:\n%s", r.Code, code, stderr, r.Stderr)
	}
}

// behindProxy puts an owner on S3, where a test can see and disturb a command's requests.
func behindProxy(t *testing.T, env *casetest.Env) *faulty.Injector {
	requests := new(faulty.Injector)
	env.UseEndpoint(blobtest.Proxy(t, *env.Bucket, requests).Endpoint)
	return requests
}

// stopAt starts an upload of one case a batch, signals it at the batch of that ordinal, and returns its exit code.
func stopAt(t *testing.T, shell *testkit.Shell, requests *faulty.Injector, ordinal int, signal syscall.Signal) int {
	reached := make(chan struct{})
	announce := sync.OnceFunc(func() { close(reached) })
	requests.Plan(func(r faulty.Request) faulty.Fault {
		if strings.Contains(r.Key, fmt.Sprintf("/batch/0/%d-", ordinal)) {
			announce()
			return faulty.Stall
		}
		return faulty.None
	})
	defer requests.Plan(nil)
	upload := shell.Command(`exec bobr-ingest rule.jsonl --batch-cases 1 --concurrency 1`)
	if err := upload.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { <-reached; _ = upload.Process.Signal(signal) }()
	_ = upload.Wait()
	return upload.ProcessState.ExitCode()
}

// awaitDisconnect returns once PostgreSQL has noticed that the holder of the lease is dead.
func awaitDisconnect(t *testing.T, env *casetest.Env) {
	for connected := true; connected; time.Sleep(5 * time.Millisecond) {
		err := env.SQL().QueryRow(`SELECT count(*) > 0 FROM pg_stat_activity, dataset_uploads
			WHERE application_name = 'bobr ' || left(lease_owner, 8)`).Scan(&connected)
		if err != nil {
			t.Fatal(err)
		}
	}
}

// A killed upload is invisible, and the same command finishes it as one version.
func TestKilledUploadOnPostgreSQL(t *testing.T) {
	t.Parallel()
	env := casetest.Servers(t)
	requests, shell := behindProxy(t, env), ruleShell(t, env, 250)
	stopAt(t, shell, requests, 220, syscall.SIGKILL)
	awaitDisconnect(t, env)
	id := shell.Run(`bobr-ingest list; bobr-ingest list --unfinished --field id`)
	wantExit(t, shell.Try(`bobr-ingest cat $1`, id), 1, "is staging")
	wantExit(t, shell.Try(`bobr-ingest rule.jsonl --batch-cases 1`), 75, "until "+shell.Run(`bobr-ingest status $1 --field leased_until`, id))

	waiting := shell.Command(`bobr-ingest rule.jsonl --batch-cases 1 --wait --field id 2>err >id`)
	if err := waiting.Start(); err != nil {
		t.Fatal(err)
	}
	shell.Run(`until grep -qs waiting err; do sleep 0.01; done`)
	env.Advance(301 * time.Second)
	if err := waiting.Wait(); err != nil || shell.Run(`cat id`) != id || shell.Run(`bobr-ingest list --all | bobr-ingest verify --field id`) != id {
		t.Fatalf("%v: %s", err, shell.Run(`cat err id`))
	}
	if slices.ContainsFunc(requests.Requests(), func(r faulty.Request) bool { return r.Method == "PUT" && strings.Contains(r.Key, "/batch/0/0-1/") }) {
		t.Error("an acknowledged batch was sent again")
	}
}

func TestKilledUploadOnTheEmbeddedCatalogIsTakenOverAtOnce(t *testing.T) {
	t.Parallel()
	env := casetest.Servers(t)
	requests, shell := behindProxy(t, env), ruleShell(t, env, 50)
	shell.Env = append(shell.Env, "BOBR_CATALOG=catalog.db")
	stopAt(t, shell, requests, 20, syscall.SIGKILL)
	id := shell.Run(`bobr-ingest list --unfinished --field id`)
	if finished := shell.Run(`bobr-ingest resume $1 rule.jsonl | bobr-ingest verify --field id`, id); finished != id {
		t.Fatalf("finished %q, want %q", finished, id)
	}
}

func TestInterruptedUploadIsAbortedAndCleaned(t *testing.T) {
	t.Parallel()
	env := casetest.Servers(t)
	requests, shell := behindProxy(t, env), ruleShell(t, env, 50)
	if code := stopAt(t, shell, requests, 20, syscall.SIGINT); code != 130 {
		t.Fatalf("exit %d", code)
	}
	if lease := shell.Run(`bobr-ingest list --all --field leased_until`); lease != "null" || len(env.Keys()) == 0 {
		t.Fatalf("it left the lease %s and the keys %v", lease, env.Keys())
	}
	wantExit(t, shell.Try(`bobr-ingest list --unfinished | bobr-ingest abort | bobr-ingest cleanup`), 75, "in quarantine until")
	env.Advance(121 * time.Second)
	if complete := shell.Run(`bobr-ingest cleanup --all --field complete`); complete != "true" || len(env.Keys()) > 0 || requests.Count("LIST") > 0 {
		t.Fatalf("cleanup said %q and left %v", complete, env.Keys())
	}
}

// Half of the processes race with one dataset, and all of them to create the tables.
func TestSixteenProcessesIngestAndPlanAtOnce(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		shell := ruleShell(t, env, 600)
		var group errgroup.Group
		for i := range 16 {
			cases := 600 - i%2*i
			group.Go(func() error {
				out, err := shell.Command(`head -n $(($1 + 1)) rule.jsonl | bobr-ingest --batch-cases 8 2>$2.err | bobr-runplan --field case_count || cat $2.err`,
					fmt.Sprint(cases), fmt.Sprint(i)).CombinedOutput()
				if err != nil || string(out) != fmt.Sprintln(cases) {
					return fmt.Errorf("process %d: %w\n%s", i, err, out)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		versions := shell.Run(`bobr-ingest list --all | bobr-ingest verify >verified; bobr-ingest status --field dataset_version_id <verified | sort -u`)
		if pending := shell.Run(`bobr-runplan list --field status`); len(strings.Fields(versions)) != 9 || strings.Count(pending, "pending") != 16 {
			t.Fatalf("versions:\n%s\nruns:\n%s", versions, pending)
		}
	})
}

func TestFiftyThousandCasesCostFewStatementsAndRequests(t *testing.T) {
	t.Parallel()
	env := casetest.Servers(t)
	requests, shell := behindProxy(t, env), ruleShell(t, env, 50_000)
	statements := func(script string) int {
		var last struct {
			Stats struct {
				Statements int `json:"sql_statements"`
			}
		}
		if err := json.Unmarshal([]byte(shell.Run(script+` --stats 2>err; tail -n 1 err`)), &last); err != nil || last.Stats.Statements == 0 {
			t.Fatal(script, err)
		}
		return last.Stats.Statements
	}
	total := statements(`>dataset bobr-ingest rule.jsonl`)
	const objects, probePuts, probeGets = 505, 2, 1
	if requests.Count("PUT") != objects+probePuts || requests.Count("GET") != objects+probeGets || requests.Count("") != 2*objects+4 {
		t.Errorf("%d PUTs and %d GETs among %d requests", requests.Count("PUT"), requests.Count("GET"), requests.Count(""))
	}
	total += statements(`<dataset >run bobr-runplan`)
	if total > 300 {
		t.Errorf("%d statements", total)
	}
}

// Whatever goes wrong, and however talkative the command, it shows no credential and no case.
func TestNoOutputHoldsASecretOrACase(t *testing.T) {
	t.Parallel()
	env := casetest.Servers(t)
	requests, shell := behindProxy(t, env), ruleShell(t, env, 5)
	location, err := url.Parse(env.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	password, set := location.User.Password()
	if !set {
		password = "hunter2"
		location.User = url.UserPassword(location.User.Username(), password)
	}
	shell.Env = append(shell.Env, "BOBR_CATALOG="+location.String())
	check := func(script string, code int) {
		t.Helper()
		r := shell.Try(script + ` --verbose --stats --requests 2`)
		wantExit(t, r, code, "trace")
		for _, secret := range []string{password, env.Bucket.SecretKey, env.Bucket.AccessKey, "Signature", faulty.Echo, "café", "prompt"} {
			if strings.Contains(r.Stdout+r.Stderr, secret) {
				t.Errorf("%s shows %q:\n%s%s", script, secret, r.Stdout, r.Stderr)
			}
		}
	}
	batchesGet := func(f faulty.Fault) {
		requests.Plan(func(r faulty.Request) faulty.Fault {
			if strings.Contains(r.Key, "/batch/") {
				return f
			}
			return faulty.None
		})
	}
	codes := map[faulty.Fault]int{faulty.Throttle: 75, faulty.Reset: 75, faulty.Status(403): 1, faulty.AlterBody: 1, faulty.ShortBody: 1}
	for _, verb := range []string{"upload rule.jsonl", "verify rule"} {
		for f, code := range codes {
			batchesGet(f)
			check("bobr-ingest "+verb, code)
		}
		requests.Plan(nil)
		check("bobr-ingest "+verb, 0)
	}
}

// A reader that leaves stops cat quietly, and a full disk fails it.
func TestCatIntoAClosedPipeOrAFullDisk(t *testing.T) {
	t.Parallel()
	shell := ruleShell(t, casetest.Embedded(t), 5000)
	shell.Run(`bobr-ingest rule.jsonl`)
	if r := shell.Try(`bobr-ingest cat rule | head -n 1`); r.Stderr != "" || !strings.Contains(r.Stdout, "dataset-upload") {
		t.Errorf("%+v", r)
	}
	wantExit(t, shell.Try(`bobr-ingest cat rule >/dev/full`), 1, "no space")
}

func TestVerifyNamesEveryDamagedDataset(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		shell := ruleShell(t, env, 5)
		manifests := strings.Fields(shell.Run(`for n in 2 3 4; do head -n $n rule.jsonl | bobr-ingest --field manifest.key; done`))
		env.Alter(manifests[0])
		if err := os.Remove(env.Path(manifests[1])); err != nil {
			t.Fatal(err)
		}
		r := shell.Try(`bobr-ingest list | bobr-ingest verify --field verified`)
		wantExit(t, r, 1, manifests[0])
		wantExit(t, r, 1, manifests[1])
		if r.Stdout != "false\nfalse\ntrue\n" {
			t.Errorf("verdicts:\n%s", r.Stdout)
		}
	})
}
