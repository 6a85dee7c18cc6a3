package objstore_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"bobr/lib/blob/blobtest"
	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/objstore/dir"
	"bobr/lib/objstore/faulty"
	"bobr/lib/objstore/s3"
	"bobr/lib/testkit"
)

var createOnly = objstore.PutOptions{IfAbsent: true}

// eachDriver is the one suite: every test below runs on every driver.
func eachDriver(t *testing.T, test func(*testing.T, objstore.Store)) {
	blobtest.Each(t, func(t *testing.T, owner *blobtest.Owner) { test(t, owner.Raw) })
}

func put(t *testing.T, s objstore.Store, key, text string, opts objstore.PutOptions) string {
	t.Helper()
	etag, err := s.Put(t.Context(), key, objstore.Bytes(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	return etag
}

func get(t *testing.T, s objstore.Store, key string, opts objstore.GetOptions) (string, *objstore.Object) {
	t.Helper()
	object, err := s.Get(t.Context(), key, opts)
	if err != nil {
		t.Error(err)
		return "", &objstore.Object{}
	}
	defer object.Body.Close()
	data, err := io.ReadAll(object.Body)
	if err != nil || int64(len(data)) != object.Size {
		t.Errorf("read %d of %d bytes: %v", len(data), object.Size, err)
	}
	return string(data), object
}

func wantText(t *testing.T, s objstore.Store, key, want string) {
	t.Helper()
	if got, _ := get(t, s, key, objstore.GetOptions{}); got != want {
		t.Errorf("%q holds %.40q, want %.40q", key, got, want)
	}
}

func wantKind(t *testing.T, err error, want fault.Kind) {
	t.Helper()
	if err == nil || fault.KindOf(err) != want {
		t.Errorf("got %v (%s), want %s", err, fault.KindOf(err), want)
	}
}

func list(t *testing.T, s objstore.Store, prefix string) (keys []string) {
	t.Helper()
	for entry, err := range s.List(t.Context(), prefix) {
		if err != nil {
			t.Fatal(err)
		}
		if entry.Modified.IsZero() || entry.Now.IsZero() {
			t.Errorf("%q lacks a time: %+v", entry.Key, entry)
		}
		keys = append(keys, fmt.Sprint(entry.Key, "=", entry.Size))
	}
	slices.Sort(keys)
	return keys
}

func TestFirstCreateWins(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		etag := put(t, s, "a/b", "first", createOnly)
		_, err := s.Put(t.Context(), "a/b", objstore.Bytes("second"), createOnly)
		wantKind(t, err, fault.Conflict)
		if objstore.MayHaveApplied(err) {
			t.Error("a conflict is a definite refusal")
		}
		text, object := get(t, s, "a/b", objstore.GetOptions{})
		if text != "first" || object.ETag != etag || object.Modified.IsZero() || object.Now.IsZero() {
			t.Errorf("got %q %+v, want the first with ETag %s", text, object, etag)
		}
	})
}

func TestOneOfManyRacingCreatesWins(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		var wins, winner atomic.Int64
		var racers sync.WaitGroup
		for i := range int64(16) {
			racers.Go(func() {
				_, err := s.Put(t.Context(), "x/y/z", objstore.Bytes(fmt.Sprint(i)), createOnly)
				if err == nil {
					wins.Add(1)
					winner.Store(i)
				} else if !errors.Is(err, fault.Conflict) && !errors.Is(err, fault.Transient) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		if wins.Load() != 1 {
			t.Fatalf("%d creates won", wins.Load())
		}
		wantText(t, s, "x/y/z", fmt.Sprint(winner.Load()))
	})
}

func TestReplaceNeedsTheCurrentETag(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		first := put(t, s, "master", "one", createOnly)
		second := put(t, s, "master", "two", objstore.PutOptions{IfMatch: first})
		_, err := s.Put(t.Context(), "master", objstore.Bytes("lost"), objstore.PutOptions{IfMatch: first})
		wantKind(t, err, fault.Conflict)
		_, err = s.Put(t.Context(), "absent/key", objstore.Bytes("new"), objstore.PutOptions{IfMatch: second})
		wantKind(t, err, fault.Conflict)
		wantText(t, s, "master", "two")

		_, err = s.Get(t.Context(), "master", objstore.GetOptions{IfNoneMatch: second})
		if !errors.Is(err, objstore.ErrNotModified) {
			t.Errorf("got %v, want not modified", err)
		}
		if text, _ := get(t, s, "master", objstore.GetOptions{IfNoneMatch: first}); text != "two" {
			t.Errorf("got %q", text)
		}
		put(t, s, "master", "three", objstore.PutOptions{})
		wantText(t, s, "master", "three")
	})
}

func TestRacingSwapsLoseNoUpdate(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		put(t, s, "n", "100", createOnly)
		var racers sync.WaitGroup
		for range 4 {
			racers.Go(func() {
				for done := 0; done < 5 && !t.Failed(); {
					text, object := get(t, s, "n", objstore.GetOptions{})
					n, _ := strconv.Atoi(text)
					_, err := s.Put(t.Context(), "n", objstore.Bytes(strconv.Itoa(n+1)), objstore.PutOptions{IfMatch: object.ETag})
					if err == nil {
						done++
					} else if !errors.Is(err, fault.Conflict) && !errors.Is(err, fault.Transient) {
						t.Error(err)
					}
				}
			})
		}
		racers.Wait()
		wantText(t, s, "n", "120")
	})
}

func TestRanges(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		put(t, s, "k", "0123456789", createOnly)
		for want, opts := range map[string]objstore.GetOptions{
			"012": {Length: 3}, "345": {Offset: 3, Length: 3}, "789": {Offset: 7}, "89": {Offset: 8, Length: 100},
		} {
			if text, object := get(t, s, "k", opts); text != want || object.Offset != opts.Offset {
				t.Errorf("%+v gives %q at %d", opts, text, object.Offset)
			}
		}
		_, err := s.Get(t.Context(), "k", objstore.GetOptions{Offset: 11})
		wantKind(t, err, fault.Invalid)
	})
}

func TestBodiesOfAnySize(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		for _, size := range []int{0, 1, 3 << 20} {
			data := bytes.Repeat([]byte("0123456"), size/7+1)[:size]
			body := io.NewSectionReader(bytes.NewReader(data), 0, int64(size))
			if _, err := s.Put(t.Context(), fmt.Sprint(size), body, objstore.PutOptions{IfAbsent: true, Checksum: true}); err != nil {
				t.Fatal(err)
			}
			wantText(t, s, fmt.Sprint(size), string(data))
		}
	})
}

func TestKeysAreKeptExactly(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		keys := []string{"a b", "a+b", "a%20b", "a%2Fb", "a&b=c", "żółw/日本", "-x", `"q"`, "a.../..b"}
		var want []string
		for _, key := range keys {
			put(t, s, key, key, createOnly)
			want = append(want, fmt.Sprint(key, "=", len(key)))
		}
		for _, key := range keys {
			wantText(t, s, key, key)
		}
		slices.Sort(want)
		if !slices.Equal(list(t, s, ""), want) {
			t.Errorf("listed %q, want %q", list(t, s, ""), want)
		}
	})
}

func TestBadKeysAreRefusedAndNotRepeated(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		for _, key := range []string{"", "/s3cret", "s3cret/", "s3cret//b", "../s3cret", "s3cret/./b", "u:s3cret", "s3cret\n", "s3cret\u0085", "s3cret\xff", strings.Repeat("s3cret/", 150) + "x"} {
			_, putErr := s.Put(t.Context(), key, objstore.Bytes("x"), createOnly)
			_, getErr := s.Get(t.Context(), key, objstore.GetOptions{})
			for _, err := range []error{putErr, getErr, s.Delete(t.Context(), key)} {
				wantKind(t, err, fault.Invalid)
				if strings.Contains(fmt.Sprint(err), "s3cret") {
					t.Errorf("%v repeats the key", err)
				}
			}
		}
	})
}

func TestDeleteAndList(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		for _, key := range []string{"o/1", "o/22", "o/sub/3", "other", "p/1"} {
			put(t, s, key, "xy", createOnly)
		}
		for _, key := range []string{"o/22", "o/22", "never/there"} {
			if err := s.Delete(t.Context(), key); err != nil {
				t.Fatal(err)
			}
		}
		for _, key := range []string{"o/22", "o", "other/below"} {
			_, err := s.Get(t.Context(), key, objstore.GetOptions{})
			wantKind(t, err, fault.Missing)
		}
		for prefix, want := range map[string]string{
			"o/": "o/1=2 o/sub/3=2", "o": "o/1=2 o/sub/3=2 other=2", "o/s": "o/sub/3=2", "none/": "",
		} {
			if got := strings.Join(list(t, s, prefix), " "); got != want {
				t.Errorf("prefix %q lists %q, want %q", prefix, got, want)
			}
		}
		for range s.List(t.Context(), "") {
			break // a driver that went on would panic
		}
	})
}

func TestCancelledRequestChangesNothing(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.Put(ctx, "k", objstore.Bytes("x"), createOnly)
		wantKind(t, err, fault.Cancelled)
		if objstore.MayHaveApplied(err) || list(t, s, "") != nil {
			t.Error("it had an effect")
		}
	})
}

func TestAbsentBucketIsNotAnAbsentKey(t *testing.T) {
	check := func(t *testing.T, s objstore.Store) {
		_, putErr := s.Put(t.Context(), "a/b", objstore.Bytes("x"), createOnly)
		_, getErr := s.Get(t.Context(), "a/b", objstore.GetOptions{})
		errs := []error{putErr, getErr, s.Delete(t.Context(), "a/b"), nil}
		for _, errs[3] = range s.List(t.Context(), "a/") {
			break
		}
		for _, err := range errs {
			wantKind(t, err, fault.Invalid)
			if !errors.Is(err, objstore.ErrNoBucket) {
				t.Errorf("got %v", err)
			}
		}
	}
	t.Run("dir", func(t *testing.T) {
		root := filepath.Join(t.TempDir(), "unmounted")
		check(t, dir.New(root))
		if _, err := os.Stat(root); err == nil {
			t.Error("the root was created")
		}
	})
	t.Run("gofakes3", func(t *testing.T) {
		bucket := blobtest.FakeS3(t)
		bucket.Name = "absent"
		check(t, s3.New(blobtest.Config(bucket, "")))
	})
	t.Run("versitygw", func(t *testing.T) { check(t, s3.New(blobtest.Config(testkit.AbsentBucket(t), ""))) })
}

// quotedETagsFail behaves as many Ceph deployments do.
type quotedETagsFail struct{ objstore.Store }

func (q quotedETagsFail) Put(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (string, error) {
	if opts.IfMatch != "" {
		opts.IfMatch = `"` + opts.IfMatch + `"`
	}
	return q.Store.Put(ctx, key, body, opts)
}

func TestProbeSwap(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		if _, err := objstore.ProbeSwap(t.Context(), s, "ctl/probe"); err != nil {
			t.Error(err)
		}
		var faults faulty.Injector
		for request := 2; request <= 3; request++ {
			faults.At(request, faulty.IgnoreCondition)
			_, err := objstore.ProbeSwap(t.Context(), faults.Wrap(s), "ctl/probe")
			wantKind(t, err, fault.Unsupported)
		}
		if left := list(t, s, ""); left != nil {
			t.Errorf("left %q", left)
		}
	})
	t.Run("bare ETags", func(t *testing.T) {
		s, err := objstore.ProbeSwap(t.Context(), quotedETagsFail{dir.New(t.TempDir())}, "probe")
		if err != nil {
			t.Fatal(err)
		}
		put(t, s, "k", "two", objstore.PutOptions{IfMatch: put(t, s, "k", "one", createOnly)})
		wantText(t, s, "k", "two")
	})
}

// A server may answer such a PUT, and hang up, without reading it.
func TestLargeConflictIsAConflict(t *testing.T) {
	eachDriver(t, func(t *testing.T, s objstore.Store) {
		put(t, s, "k", "first", createOnly)
		for range 3 {
			_, err := s.Put(t.Context(), "k", make(objstore.Bytes, 8<<20), createOnly)
			wantKind(t, err, fault.Conflict)
		}
	})
}
