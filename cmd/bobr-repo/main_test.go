package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bobr/lib/blob/blobtest"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/objstore"
	"bobr/lib/objstore/faulty"
	"bobr/lib/objstore/s3"
	"bobr/lib/testkit"
	"bobr/lib/testkit/sweep"
)

var programs = []string{"bobr-repo", "bobr-import", "bobr-store", "bobr-realize", "bobr-hash"}

func TestScripts(t *testing.T) { testkit.Scripts(t, testscript.Params{}, programs...) }

// shell has a key, a store with an fs-tree called "tree", and $REPO.
func shell(t *testing.T, repository string, env ...string) *testkit.Shell {
	sh := testkit.NewShell(t, programs...)
	sh.Env = append(append(sh.Env, env...), "REPO="+repository)
	sh.Run(`bobr-repo keygen key && bobr-store add --fs-tree --name tree "$1"`, repotest.WriteFiles(t, repotest.Files(20)))
	return sh
}

// eachKind runs test on a directory, on an S3 server in this process and on a real one.
func eachKind(t *testing.T, test func(*testing.T, *testkit.Shell)) {
	t.Run("directory", func(t *testing.T) { test(t, shell(t, testkit.TempDir(t))) })
	for name, open := range map[string]func(testing.TB) testkit.Bucket{"fake": blobtest.FakeS3, "s3": testkit.S3} {
		t.Run(name, func(t *testing.T) {
			bucket := open(t)
			test(t, shell(t, "s3://"+bucket.Name+"/team/cache", bucket.Env()...))
		})
	}
}

const (
	push = `bobr-push.sh --repository "$REPO" --signing-key key `
	scan = `bobr-repo status --repository "$REPO" --trusted-key key.pub --scan-storage `
	gc   = `bobr-repo gc --repository "$REPO" --trusted-key key.pub --min-age 0 `
	pull = `bobr-import --from "$REPO" --trusted-key key.pub --store fresh --all `
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAResultTravelsThroughARepository(t *testing.T) {
	eachKind(t, func(t *testing.T, sh *testkit.Shell) {
		expect(t, sh.Run(scan+"--compact"), `{"state":"empty","current_slots":0,"active_slot":null}`)
		sh.Run(push + "tree")
		expect(t, sh.Run(pull+"--field files && bobr-store verify --store fresh >/dev/null"), "20")
		sh.Run("bobr-store add --name key.pub key.pub &&" + push + "--rotate --retention 0 key.pub &&" + push + "key.pub")
		expect(t, sh.Run(gc+"--field namespaces.f.keys"), "20")
		expect(t, sh.Run(scan+"--field storage.unreferenced.keys"), "0")
	})
}

func TestRacingPublishersAndGCNeverLeaveAMasterThatNamesMissingContent(t *testing.T) {
	const publishers = 3
	eachKind(t, func(t *testing.T, sh *testkit.Shell) {
		sh.Run(push + "tree")
		var pushing, collecting sync.WaitGroup
		for i := range publishers {
			sh.Run(`echo "$1" >"$1" && bobr-store add --name "$1" "$1"`, fmt.Sprint("result", i))
			pushing.Go(func() {
				r := testkit.Result{Code: 75}
				for r.Code == 75 {
					r = sh.Try(push+"--retention 0 --attempts 2 $1", fmt.Sprint("result", i))
				}
				if r.Code != 0 {
					t.Errorf("push: %+v", r)
				}
			})
		}
		collecting.Go(func() {
			for range 10 {
				for _, command := range []string{gc, scan} {
					if r := sh.Try(command); r.Code != 0 && r.Code != 75 {
						t.Errorf("%s: %+v", command, r)
					}
				}
			}
		})
		pushing.Wait()
		collecting.Wait()
		sh.Run(gc + "&&" + scan)
		expect(t, sh.Run(pull+"--field outcome"), strings.TrimSpace(strings.Repeat("imported\n", publishers+1)))
	})
}

func TestThePushDriverStartsAgainAfterALostRace(t *testing.T) {
	bucket, faults := blobtest.FakeS3(t), new(faulty.Injector)
	sh := shell(t, "s3://"+bucket.Name, blobtest.Proxy(t, bucket, faults).Env()...)
	rival := *sh
	rival.Env = append(sh.Env[:len(sh.Env):len(sh.Env)], bucket.Env()...)
	var once sync.Once
	faults.Plan(func(r faulty.Request) faulty.Fault {
		if r.Method == http.MethodPut && strings.HasPrefix(r.Key, "ctl/") {
			once.Do(func() { rival.Try("bobr-store add --name rival key.pub &&" + push + "rival") })
		}
		return faulty.None
	})
	if out := sh.Run("echo tree |" + push); !strings.Contains(out, `"result":"published"`) || !strings.HasSuffix(out, `"serial":2}`) {
		t.Error(out)
	}
}

func TestABucketIsPrivateUntilInitIsToldOtherwise(t *testing.T) {
	bucket := testkit.AbsentBucket(t)
	sh := shell(t, "s3://"+bucket.Name, bucket.Env()...)
	anonymous := func(key string) int {
		response, err := http.Get(bucket.Endpoint + "/" + bucket.Name + "/" + key)
		repotest.Must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	expect(t, sh.Run(scan+"--field state"), "missing")
	expect(t, sh.Run(`for i in 1 2; do bobr-repo init --repository "$REPO" --field created; done`), "true\nfalse")
	sh.Run(push + "tree")
	if anonymous("master") != http.StatusForbidden {
		t.Error("the master is public")
	}
	sh.Run(`bobr-repo init --repository "$REPO" --public`)
	_, err := s3.New(blobtest.Config(bucket, "")).Put(t.Context(), "ctl/lock", objstore.Bytes("x"), objstore.PutOptions{})
	if err != nil || anonymous("ctl/lock") != http.StatusForbidden {
		t.Errorf("the lock is public: %v", err)
	}
	expect(t, sh.Run(`bobr-import --from "$1" --allow-http --trusted-key key.pub --store fresh --all --field files`, bucket.Endpoint+"/"+bucket.Name+"/master"), "20")
}

func TestEveryValueHasItsHeaders(t *testing.T) {
	const immutable, bytes = "public, max-age=31536000, immutable", "application/octet-stream"
	want := map[string]repoformat.Headers{
		"master": {ContentType: `application/cose; cose-type="cose-sign1"`, CacheControl: "no-cache"},
		"o":      {ContentType: "application/vnd.bobr.repository-object+cbor", CacheControl: immutable},
		"f":      {ContentType: "application/vnd.bobr.repository-fs-file+cbor", CacheControl: immutable},
		"pi":     {ContentType: bytes, CacheControl: "public, max-age=3600"},
	}
	for _, namespace := range []string{"b", "r", "lo", "lf", "p"} {
		want[namespace] = repoformat.Headers{ContentType: bytes, CacheControl: immutable}
	}
	bucket := testkit.S3(t)
	shell(t, "s3://"+bucket.Name, bucket.Env()...).Run(push + "tree")
	store, seen := s3.New(blobtest.Config(bucket, "")), map[string]bool{}
	defer store.Close()
	for entry, err := range store.List(t.Context(), "") {
		repotest.Must(t, err)
		value, err := store.Get(t.Context(), entry.Key, objstore.GetOptions{})
		repotest.Must(t, err)
		_, _ = io.Copy(io.Discard, value.Body)
		repotest.Must(t, value.Body.Close())
		namespace, _, _ := strings.Cut(entry.Key, "/")
		seen[namespace] = true
		if want[namespace] != (repoformat.Headers{ContentType: value.ContentType, CacheControl: value.CacheControl}) || value.ContentEncoding != "" {
			t.Errorf("%s: %+v", entry.Key, value)
		}
	}
	if len(seen) != len(want) {
		t.Errorf("namespaces %v", seen)
	}
}

func TestAHitContactsNoProviderAndAMissTakesItsResultFromOne(t *testing.T) {
	repo := repotest.Empty(t)
	server := repo.Serve()
	sh := shell(t, repo.Dir, "BOBR_PROVIDERS=providers.json")
	repotest.Must(t, os.WriteFile(sh.Dir+"/providers.json", fmt.Appendf(nil,
		`[{"name":"cache","capability":"both","backend":{"kind":"remote","master_url":%q,"trusted_keys":["key.pub"],"ca_bundle":%q}}]`,
		server.Master, server.CABundle), 0o644))
	const step = `rm -f copy; bobr-realize exec --host any --in key.pub --out copy --field outcome "$@" -- cp key.pub copy`
	expect(t, sh.Run(step, "--providers", ""), "built")
	sh.Run(push+`--built --data-base-url "$1"`, server.Base)
	expect(t, sh.Run(step, "--store", "fresh"), "exact")
	expect(t, strings.Join(slices.Sorted(slices.Values(server.Requested())), " "), "b lo master o o r")
	server.Faults.Plan(nil)
	expect(t, sh.Run(step, "--store", "fresh"), "exact")
	expect(t, strings.Join(server.Requested(), " "), "")
}

func TestAStepBrokenAnywhereLeavesAWholeRepository(t *testing.T) {
	const prepare = `bobr-repo prepare --repository repo --trusted-key key.pub --output candidate tree`
	const publish = `bobr-repo publish --repository repo --signing-key key --candidate candidate --yes`
	for name, test := range map[string]struct{ before, step, after string }{
		"prepare": {":", prepare, publish},
		"publish": {prepare, publish, ":"},
		"gc":      {prepare, gc, push + "tree"},
	} {
		t.Run(name, func(t *testing.T) {
			setUp := func(t *testing.T) *testkit.Shell {
				sh := shell(t, "repo")
				sh.Run("mkdir repo && bobr-store add --name first key.pub &&" + push + "first &&" + test.before)
				return sh
			}
			sweep.Run(t, setUp, "exec "+test.step, func(t *testing.T, sh *testkit.Shell, _ testkit.Result) {
				sh.Run(strings.Join([]string{scan, test.step, test.after, scan, pull, "bobr-store verify --store fresh"}, "\n"))
			})
		})
	}
}
