package ingest_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/casetest"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/input"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
	"bobr/lib/objstore/faulty"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func keyWith(env *casetest.Env, part string) string {
	keys := env.Keys()
	return keys[slices.IndexFunc(keys, func(key string) bool { return strings.Contains(key, part) })]
}

func TestEachObjectIsSentOnceAndReadBackOnce(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		prepared, p := env.Prepare(casetest.Rule(300), smallLimits()), start(env)
		upload := must(p.upload(t.Context(), prepared))
		got, want := map[string]string{}, map[string]string{}
		for _, request := range p.requests.Requests() {
			if !strings.HasPrefix(request.Key, "capability-probes/") {
				got[request.Key] += request.Method + " "
			}
		}
		for _, key := range env.Keys() {
			want[key] = "PUT GET "
		}
		if diff := cmp.Diff(want, got); diff != "" || upload.CaseCursor != 300 || upload.BatchCount != 150 {
			t.Fatalf("%+v\n%s", upload, diff)
		}

		var stored []string
		for _, request := range p.requests.Requests() {
			if request.Method == "GET" {
				stored = append(stored, request.Key)
			} else if content, err := os.ReadFile(env.Path(request.Key)); err == nil {
				for key := range want {
					if bytes.Contains(content, []byte(key)) && !slices.Contains(stored, key) {
						t.Errorf("%s was sent before %s", request.Key, key)
					}
				}
			}
		}

		p = start(env)
		if diff := cmp.Diff(upload, must(p.upload(t.Context(), prepared))); diff != "" || p.requests.Count("") != 1 {
			t.Fatalf("a repeat made the requests %v\n%s", p.requests.Requests(), diff)
		}
	})
}

// Any one fault of the storage is ridden out, or refused with nothing published.
func TestFaultsOfTheStorage(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		const firstPut, firstGet = 5, 6
		for i, c := range []struct {
			at    int
			fault faulty.Fault
			want  fault.Kind
		}{
			{firstPut, faulty.Throttle, ""}, {firstPut, faulty.Reset, ""}, {firstPut, faulty.LoseReply, ""},
			{firstGet, faulty.Throttle, ""}, {firstGet, faulty.CutBody, ""}, {1, faulty.LoseReply, ""},
			{2, faulty.IgnoreCondition, fault.Unsupported}, {firstPut, faulty.Swallow, fault.Missing},
			{firstPut, faulty.Status(403), fault.Unauthorized}, {firstGet, faulty.AlterBody, fault.Corrupt},
			{firstGet, faulty.ShortBody, fault.Corrupt}, {firstGet, faulty.LongBody, fault.Corrupt},
		} {
			prepared, p := env.Prepare(variant(3, i), smallLimits()), start(env, oneAtATime)
			p.requests.At(c.at, c.fault)
			_, err := p.upload(t.Context(), prepared)
			if c.want == "" {
				must(0, err)
				continue
			}
			wantKind(t, err, c.want)
			uploads := listUploads(t, env.OpenCatalog())
			if last := uploads[len(uploads)-1]; last.CaseCursor != 0 || !strings.Contains(err.Error(), "upload "+last.ID.String()) {
				t.Errorf("%v left %+v", err, last)
			}
			if c.want == fault.Unsupported && slices.ContainsFunc(p.requests.Requests(), func(r faulty.Request) bool { return strings.HasPrefix(r.Key, "uploads/") }) {
				t.Error("an object went to a storage that overwrites")
			}
		}
	})
}

// Changed bytes never mix with old ones, while another spelling of the same cases is welcome.
func TestResumeTakesOnlyTheSameDataset(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		text := casetest.Rule(7)
		id := interrupted(t, env, env.Prepare(text, smallLimits()))
		keys := env.Keys()
		changed := []*ingest.Prepared{
			env.Prepare(bytes.Replace(text, []byte("Q6"), []byte("Q!"), 1), smallLimits()),
			env.Prepare(bytes.Replace(text, []byte(`"bobr"`), []byte(`"else"`), 1), smallLimits()),
			env.Prepare(text, ref.DefaultLimits()),
		}
		refuse := func() {
			for _, prepared := range changed {
				_, err := start(env).under(id).upload(t.Context(), prepared)
				wantKind(t, err, fault.Invalid)
			}
		}
		refuse()
		if !slices.Equal(keys, env.Keys()) {
			t.Error("a refused resume wrote objects")
		}
		must(start(env).under(id).upload(t.Context(), env.Prepare(bytes.ReplaceAll(text, []byte(`":`), []byte(`" : `)), smallLimits())))
		refuse()
	})
}

func TestUploadWithALostBatchIsNeverPublished(t *testing.T) {
	for kind, damage := range map[fault.Kind]func(*casetest.Env){
		fault.Corrupt:  func(env *casetest.Env) { env.Alter(keyWith(env, "/2-4/")) },
		fault.Missing:  func(env *casetest.Env) { must(0, os.Remove(env.Path(keyWith(env, "/2-4/")))) },
		fault.Conflict: func(env *casetest.Env) { env.Alter(keyWith(env, "/4-6/")) }, // stored, not acknowledged
	} {
		t.Run(string(kind), func(t *testing.T) {
			casetest.Each(t, func(t *testing.T, env *casetest.Env) {
				prepared := env.Prepare(casetest.Rule(7), smallLimits())
				id := interrupted(t, env, prepared)
				damage(env)
				_, err := start(env).upload(t.Context(), prepared)
				wantKind(t, err, kind)
				if !strings.Contains(err.Error(), id.String()+"/batch/0/") || !strings.Contains(fault.HintOf(err), "abort") {
					t.Errorf("%v: %s", err, fault.HintOf(err))
				}
				if upload := must(start(env).upload(t.Context(), prepared)); upload.ID == id {
					t.Error("a damaged upload was adopted again")
				}
			})
		})
	}
}

// No case comes from a damaged object, verify names it, and the same upload then heals the dataset.
func TestDamageToEachPublishedObject(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		ctx, c, storage := t.Context(), env.OpenCatalog(), env.OpenStorage()
		entry := env.Upload(casetest.Rule(7), smallLimits(), uuid.Nil)
		whole := must(cat(ctx, storage, entry))
		verify := func() ingest.Verdict { return must(ingest.Verify(ctx, c, storage, must(c.Upload(ctx, entry.ID)))) }
		for _, key := range env.Keys() {
			env.Alter(key)
			printed, err := cat(ctx, storage, entry)
			wantKind(t, err, fault.Corrupt)
			if !bytes.HasPrefix(whole, printed) || len(printed) == len(whole) || strings.Contains(key, "batch/0/2-4") && bytes.Count(printed, []byte("\n")) != 3 {
				t.Errorf("with %s altered, cat printed:\n%s", key, printed)
			}
			if verdict := verify(); verdict.Verified || !strings.Contains(verdict.Error, key) {
				t.Errorf("with %s altered: %+v", key, verdict)
			}
			env.Alter(key)
		}
		if !verify().Verified || env.Upload(casetest.Rule(7), smallLimits(), uuid.Nil).ID != entry.ID {
			t.Fatal("a restored dataset is not taken back")
		}
		env.Alter(keyWith(env, "/batch/"))
		verify()
		healed := env.Upload(casetest.Rule(7), smallLimits(), uuid.Nil)
		if healed.ID == entry.ID || must(c.Resolve(ctx, entry.VersionID.String())).ID != healed.ID {
			t.Fatal("a damaged dataset is still in use")
		}
		env.Alter(healed.Manifest.Key)
		if env.Upload(casetest.Rule(7), smallLimits(), uuid.Nil).ID == healed.ID {
			t.Fatal("a dataset with a damaged manifest was reused")
		}
	})
}

func TestRangeReadsOnlyItsBatches(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		entry, p := env.Upload(casetest.Rule(40), smallLimits(), uuid.Nil), start(env)
		lines := slices.Collect(bytes.Lines(must(cat(t.Context(), p.Storage, entry))))[1:]
		for _, r := range []datasetformat.Range{{Start: 0, End: 1}, {Start: 5, End: 7}, {Start: 17, End: 40}} {
			p.requests.Plan(nil)
			var got []byte
			must(0, ingest.CatRange(t.Context(), must(stored.Open(t.Context(), p.Storage, entry)), r, func(text []byte) error {
				got = append(got, text...)
				return nil
			}))
			batches := slices.DeleteFunc(p.requests.Requests(), func(r faulty.Request) bool { return !strings.Contains(r.Key, "/batch/") })
			if !bytes.Equal(got, bytes.Join(lines[r.Start:r.End], nil)) || len(batches) != (r.End+1)/2-r.Start/2 {
				t.Errorf("range %v read %v and gave:\n%s", r, batches, got)
			}
		}
	})
}

func TestWhatCannotFitIsFoundWhilePreparing(t *testing.T) {
	storage := must(blob.Open(blob.DefaultOptions(nil, t.TempDir())))
	defer storage.Close()
	owner := must(storage.Default())
	for want, tighten := range map[string]func(*ref.Limits){
		"line 2, column 1: the case needs a batch": func(l *ref.Limits) { l.Batch.MaxBytes = 400 },
		"more than its 8 levels":                   func(l *ref.Limits) { l.PageEntries = 1 },
		"page_bytes is 300":                        func(l *ref.Limits) { l.PageBytes = 300 },
		"its manifest object would have":           func(l *ref.Limits) { l.RootBytes = 256 },
	} {
		limits := smallLimits()
		tighten(&limits)
		source := must(input.OpenDataset("-", input.Options{Stdin: bytes.NewReader(casetest.Rule(7))}))
		_, err := ingest.Prepare(t.Context(), source, owner, limits)
		wantKind(t, err, fault.Invalid)
		if !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUnmountedDirectoryIsNotANewOwner(t *testing.T) {
	env := casetest.Embedded(t)
	entry := env.Upload(casetest.Rule(3), smallLimits(), uuid.Nil)
	away := filepath.Join(t.TempDir(), "away")
	must(0, os.Rename(env.Dir, away))
	_, err := start(env).upload(t.Context(), env.Prepare(casetest.Rule(4), smallLimits()))
	wantKind(t, err, fault.Invalid)

	writeFile(t, env.OwnerFile, "provider = 'dir'\nalias = 'cases'\npath = '"+away+"'\n")
	must(cat(t.Context(), env.OpenStorage(), entry))
}

// A pinned version is exactly that version or an error.
func TestNames(t *testing.T) {
	casetest.Each(t, func(t *testing.T, env *casetest.Env) {
		c := env.OpenCatalog()
		upload := func(name string, text []byte) catalog.Upload {
			p := start(env)
			p.Name = name
			return must(p.upload(t.Context(), env.Prepare(text, smallLimits())))
		}
		means := func(name string, want catalog.Upload) {
			t.Helper()
			if got, err := c.Resolve(t.Context(), name); err != nil || got.ID != want.ID {
				t.Errorf("%q means %s (%v), want %s", name, got.ID, err, want.ID)
			}
		}
		const name = "it's; a@name"
		first, second := upload(name, variant(1, "<a@b>")), upload(name, variant(1, `nul\u0000`))
		means(name, second)
		means(name+"@<a@b>-1", first)
		means(strings.ToUpper(first.ID.String()), first)
		means(second.VersionID.String(), second)
		upload(name, variant(1, "<a@b>"))
		means(name, first)

		other := env.Prepare(bytes.Replace(variant(1, "<a@b>"), []byte(`"bobr"`), []byte(`"else"`), 1), smallLimits())
		p := start(env)
		p.Name, p.Replace = name, true
		sameVersion := must(p.upload(t.Context(), other))
		means(sameVersion.VersionID.String(), first)
		means(name+"@<a@b>-1", sameVersion)

		// 0.1.0 let one label stand for different content.
		must(env.SQL().Exec(`UPDATE dataset_name_history SET label = (SELECT MIN(label) FROM dataset_name_history WHERE label LIKE '%a@b%')`))
		_, err := c.Resolve(t.Context(), name+"@<a@b>-1")
		wantKind(t, err, fault.Invalid)
		for _, absent := range []string{"it's", name + "@", name + "@none", "\x00", "\xff@\xff", uuid.NewString()} {
			_, err := c.Resolve(t.Context(), absent)
			wantKind(t, err, fault.Missing)
		}
	})
}
