package repoformat_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/fault"
)

var decoder = repoformat.NewDecoder()

func decode(r io.Reader, in repoformat.Namespace) (repoformat.Header, []byte, error) {
	content, err := decoder.Open(context.Background(), r, in)
	if err != nil {
		return repoformat.Header{}, nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, 1<<22))
	return content.Header, data, err
}

func hashOf(envelope []byte, in repoformat.Namespace) ([32]byte, error) {
	content, err := decoder.Open(context.Background(), bytes.NewReader(envelope), in)
	if err != nil {
		return [32]byte{}, err
	}
	defer content.Close()
	return content.Hash(context.Background())
}

func eachSampleEnvelope(t testing.TB, visit func(repoformat.Namespace, repotest.Value, []byte)) {
	sample, want := repotest.Sample(t)
	for in, values := range map[repoformat.Namespace]map[string]repotest.Value{repoformat.Objects: want.Objects, repoformat.Files: want.Files} {
		for _, value := range values {
			visit(in, value, sample.Read(in.Key(value.Hash).String()))
		}
	}
}

func TestTheSamplesEnvelopesHoweverTheirBytesArrive(t *testing.T) {
	eachSampleEnvelope(t, func(in repoformat.Namespace, want repotest.Value, envelope []byte) {
		if hash, err := hashOf(envelope, in); err != nil || hash != want.Hash {
			t.Errorf("%s hashes to %x: %v", want.Hash, hash, err)
		}
		for _, shape := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader, iotest.HalfReader} {
			h, data, err := decode(shape(bytes.NewReader(envelope)), in)
			if err != nil || sha256.Sum256(data) != want.Digest || h.DecodedSize != want.Size || h.Executable != want.Executable ||
				h.Attrs != (fstree.Attrs{UID: want.UID, GID: want.GID, Mode: want.Mode}) || (h.Shape == repoformat.DirObject) != (want.Kind == "directory") {
				t.Errorf("%s: %+v, %v", want.Hash, h, err)
			}
		}
	})
}

// lastBytesWithEOF ends as a response of known length does.
type lastBytesWithEOF struct{ *bytes.Reader }

func (r lastBytesWithEOF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.Len() == 0 {
		err = io.EOF
	}
	return n, err
}

func TestALongPayloadMayEndTogetherWithItsStream(t *testing.T) {
	data := bytes.Repeat([]byte("x"), 100_000)
	if _, got, err := decode(lastBytesWithEOF{bytes.NewReader(repotest.Envelope(repoformat.Header{}, data))}, repoformat.Objects); err != nil || !bytes.Equal(got, data) {
		t.Error(err)
	}
}

// In compressed data a few bits do not bear on the content, such as those of a
// window size or of the spaces in a tar header.
func TestNoFlippedBitOfAnEnvelopeGivesOtherContentUnderItsHash(t *testing.T) {
	eachSampleEnvelope(t, func(in repoformat.Namespace, want repotest.Value, envelope []byte) {
		for bit := range 8 * len(envelope) {
			envelope[bit/8] ^= 1 << (bit % 8)
			hash, err := hashOf(envelope, in)
			if err != nil && !errors.Is(err, fault.Corrupt) {
				t.Errorf("%s, bit %d: %v", want.Hash, bit, err)
			}
			if err == nil && hash == want.Hash {
				h, data, _ := decode(bytes.NewReader(envelope), in)
				if !h.Compressed || h.Shape != repoformat.DirObject && sha256.Sum256(data) != want.Digest {
					t.Errorf("%s, bit %d: accepted", want.Hash, bit)
				}
			}
			envelope[bit/8] ^= 1 << (bit % 8)
		}
	})
}

func TestEveryCutOfAnEnvelopeIsRefusedAndABrokenSourceKeepsItsError(t *testing.T) {
	broken := fault.Transient.Errorf("reset")
	eachSampleEnvelope(t, func(in repoformat.Namespace, want repotest.Value, envelope []byte) {
		for size := range len(envelope) {
			if _, _, err := decode(bytes.NewReader(envelope[:size]), in); !errors.Is(err, fault.Corrupt) {
				t.Errorf("%s cut at %d: %v", want.Hash, size, err)
			}
			if _, _, err := decode(io.MultiReader(bytes.NewReader(envelope[:size]), iotest.ErrReader(broken)), in); fault.KindOf(err) != fault.Transient {
				t.Errorf("%s broken at %d: %v", want.Hash, size, err)
			}
		}
	})
}

func TestEnvelopesThatAreRefused(t *testing.T) {
	text := bytes.Repeat([]byte("beaver "), 100)
	frame, skippable := repotest.Compress(text), []byte("\x50\x2a\x4d\x18\x00\x00\x00\x00")
	compressed := func(size int, payload ...[]byte) []byte {
		return repotest.Envelope(repoformat.Header{Compressed: true, DecodedSize: int64(size)}, slices.Concat(payload...))
	}
	plain := repotest.Envelope(repoformat.Header{}, []byte("x"))
	for name, test := range map[string]struct {
		envelope []byte
		words    string
	}{
		"a second frame":       {compressed(1400, frame, frame), "holds 700 of"},
		"an empty last frame":  {compressed(700, frame, repotest.Compress(nil)), "follow the zstd frame"},
		"skippable first":      {compressed(700, skippable, frame), "standard"},
		"skippable last":       {compressed(700, frame, skippable), "follow the zstd frame"},
		"no frame":             {compressed(0), "standard"},
		"a dictionary":         {compressed(0, []byte("\x28\xb5\x2f\xfd\x01\x00\x07\x01\x00\x00")), "dictionary"},
		"a 256 MiB window":     {compressed(0, []byte("\x28\xb5\x2f\xfd\x00\x90\x01\x00\x00")), "window"},
		"more than declared":   {compressed(10, repotest.Zeros(100_000)), "more than the 10 bytes"},
		"over 1 TiB":           {compressed(1<<40+1, frame), "1 TiB"},
		"a trailing byte":      {append(slices.Clone(plain), 0), "follow the end"},
		"a long head":          {slices.Concat(plain[:len(plain)-2], []byte("\x58\x01x")), "not a valid envelope"},
		"another compression":  {bytes.Replace(plain, []byte("identity"), []byte("deflated"), 1), "not a valid envelope"},
		"a wrong size":         {bytes.Replace(plain, []byte("size\x01"), []byte("size\x02"), 1), "claims"},
		"an fs-file in object": {repotest.Envelope(repoformat.Header{Shape: repoformat.FsFile}, nil), "not a valid envelope"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := decode(bytes.NewReader(test.envelope), repoformat.Objects)
			refused(t, err, test.words)
		})
	}
	_, _, err := decode(bytes.NewReader(repotest.Envelope(repoformat.Header{Shape: repoformat.FsFile, Attrs: fstree.Attrs{Mode: 0o10000}}, nil)), repoformat.Files)
	refused(t, err, "mode")
}

func TestAFileThatPosesAsAnotherKindHasNoHash(t *testing.T) {
	executable := "fsobj:file:v1\x00\x01" + strings.Repeat("x", 40)
	for _, envelope := range [][]byte{
		repotest.Envelope(repoformat.Header{}, []byte("fsobj:dir:v1\x00")),
		repotest.Envelope(repoformat.Header{}, []byte(executable)),
		repotest.Envelope(repoformat.Header{Shape: repoformat.DirObject}, archive(file("a", executable))),
	} {
		_, err := hashOf(envelope, repoformat.Objects)
		refused(t, err, "same hash as")
	}
	hash, err := hashOf(repotest.Envelope(repoformat.Header{Executable: true}, []byte(executable)), repoformat.Objects)
	if err != nil || hash != object.ContentOf([]byte(executable)).Hash(true) {
		t.Errorf("as an executable it is unambiguous, but: %v", err)
	}
}

func TestABombThatOverstatesItsPayloadStopsAtTheSuspectSize(t *testing.T) {
	decoder := repoformat.NewDecoder()
	decoder.SuspectSize = 4 << 20
	h := repoformat.Header{Compressed: true, DecodedSize: 1 << 39, PayloadSize: 1 << 38}
	content, err := decoder.Open(t.Context(), bytes.NewReader(append(h.Append(nil), repotest.Zeros(20_000)...)), repoformat.Objects)
	repotest.Must(t, err)
	defer content.Close()
	if n, err := io.Copy(io.Discard, content); content.Suspect() || !errors.Is(err, repoformat.ErrUnproven) || n > 5<<20 {
		t.Errorf("%d bytes, %v", n, err)
	}
}

func FuzzEnvelope(f *testing.F) {
	eachSampleEnvelope(f, func(in repoformat.Namespace, _ repotest.Value, envelope []byte) {
		f.Add(envelope, in == repoformat.Files)
	})
	library, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	f.Fuzz(func(t *testing.T, envelope []byte, isFile bool) {
		in := map[bool]repoformat.Namespace{false: repoformat.Objects, true: repoformat.Files}[isFile]
		h, data, err := decode(bytes.NewReader(envelope), in)
		if err != nil && !errors.Is(err, fault.Corrupt) {
			t.Fatal(err)
		}
		if err != nil || h.DecodedSize > 1<<22 {
			return
		}
		want, sameHeader := bytes.CutPrefix(envelope, h.Append(nil))
		if h.Compressed {
			want, err = library.DecodeAll(want, nil)
		}
		if !sameHeader || h.EnvelopeSize() != int64(len(envelope)) || err != nil || !bytes.Equal(data, want) {
			t.Fatalf("accepted %+v with other content than the library finds: %v", h, err)
		}
	})
}
