package input

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

func isTooLarge(err error) bool {
	return errors.Is(err, fault.Invalid) && strings.Contains(err.Error(), "larger than the limit of 8 GiB")
}

func TestAFilePastTheLimitIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse.jsonl")
	for _, size := range []int64{MaxFileBytes, MaxFileBytes + 1} {
		if err := errors.Join(os.WriteFile(path, []byte(`{"question":"and then a hole"}`), 0o600), os.Truncate(path, size)); err != nil {
			t.Fatal(err)
		}
		f, err := Open(path, Options{})
		if err == nil {
			err = f.Close()
		}
		if size == MaxFileBytes && err != nil || size > MaxFileBytes && !isTooLarge(err) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
}

func TestShortRecordsComeAFewAtATime(t *testing.T) {
	for _, count := range []int{feed.ChunkRecords, 2*feed.ChunkRecords + 1, 100_000} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintln(&text, i)
		}
		f, err := Open("-", Options{Stdin: strings.NewReader(text.String())})
		if err != nil {
			t.Fatal(err)
		}
		read, lines, c := 0, f.Lines(), new(feed.Chunk)
		for err = lines.Next(c); err == nil; err = lines.Next(c) {
			for i, record := range c.Records {
				read++
				if string(c.Text(i)) != fmt.Sprint(read-1) || record.Line != read || i >= feed.ChunkRecords {
					t.Fatalf("record %d is %s, on line %d and at %d in its chunk", read, c.Text(i), record.Line, i)
				}
			}
		}
		if read != count || !errors.Is(err, io.EOF) {
			t.Errorf("got %d of %d records, %v", read, count, err)
		}
	}
}

func TestAStreamIsRefusedWhenItPassesTheLimit(t *testing.T) {
	text := strings.Repeat("{}\n", feed.ChunkBytes)
	for excess := range int64(2) {
		f, err := Open("-", Options{Stdin: strings.NewReader(text)})
		if err != nil {
			t.Fatal(err)
		}
		f.size += MaxFileBytes - int64(len(text)) + excess // as if that much had come before
		for lines := f.Lines(); err == nil; {
			err = lines.Next(new(feed.Chunk))
		}
		if excess == 0 && !errors.Is(err, io.EOF) || excess > 0 && !isTooLarge(err) {
			t.Errorf("%d bytes too many: got %v", excess, err)
		}
	}
}

func TestALargeFieldIsRefusedBeforeTheEndOfItsStream(t *testing.T) {
	stream := strings.NewReader(`{"k":[1],"notes":"` + strings.Repeat("x", 20*feed.ChunkBytes) + `"}`)
	f, err := Open("-", Options{Stdin: stream, RecordBytes: feed.ChunkBytes, FieldsBytes: feed.ChunkBytes})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	_, err = f.JSON("k")
	if want := `stdin: line 1, column 18: the members beside "k" are larger than their limit`; fmt.Sprint(err) != want || stream.Len() < 15*feed.ChunkBytes {
		t.Errorf("got %v, with %d bytes unread", err, stream.Len())
	}
}

func TestAFaultInAStreamIsPlacedByReadingItAgain(t *testing.T) {
	records := strings.Repeat(`{"a":"b"},`+"\n", feed.ChunkBytes/4)
	f, err := Open("-", Options{Stdin: strings.NewReader(`{"k":[` + records + `{"a":"b},` + "\n" + records + records + `{}]}`), RecordBytes: feed.ChunkBytes})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if _, err = f.JSON("k"); !strings.HasPrefix(fmt.Sprint(err), fmt.Sprintf("stdin: line %d, column 10: ", feed.ChunkBytes/4+1)) {
		t.Errorf("got %v", err)
	}
}
