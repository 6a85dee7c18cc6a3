package test_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	at "bobr/lib/builds/archive/archivetest"
	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/repo/repotest"
	"bobr/lib/testkit"
)

// endless answers with start, and then with zeros for as long as the client listens.
func endless(start []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, err := w.Write(start)
		for zeros := make([]byte, 1<<20); err == nil; {
			_, err = w.Write(zeros)
		}
	}
}

// announcing is endless, after a promise of that many bytes.
func announcing(size int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		endless(nil)(w, r)
	}
}

func sending(body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }
}

// servedShell has the address of handler in $HOST.
func servedShell(t *testing.T, handler http.Handler) *testkit.Shell {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	sh := testkit.NewShell(t)
	sh.Env = append(sh.Env, "HOST="+server.Listener.Addr().String(), "KEY="+repotest.KeyFile(t))
	return sh
}

const hugeZstdWindow = "\x28\xb5\x2f\xfd\x00\x90\x01\x00\x00" // 256 MiB

// entry is m in the tar profile, whatever its limits.
func entry(t *testing.T, m at.Member) []byte {
	m.Format = tar.FormatGNU // for its long names; the profile has them under the POSIX magic
	stream := at.Tar(t, m)
	for rest := stream; len(rest) > 0; rest = rest[512:] {
		if block := rest[:512]; string(block[257:265]) == "ustar  \x00" {
			copy(block[257:], "ustar\x0000")
			copy(block[148:], "        ")
			sum := 0
			for _, c := range block {
				sum += int(c)
			}
			copy(block[148:], fmt.Sprintf("%06o\x00", sum))
		}
	}
	return stream[:len(stream)-1024]
}

// directory sends an object that has only that entry.
func directory(t *testing.T, m at.Member) http.HandlerFunc {
	return sending(repotest.Envelope(repoformat.Header{Shape: repoformat.DirObject}, append(entry(t, m), make([]byte, 1024)...)))
}

// bomb sends a directory object that claims to expand so much that a reader only hashes it.
func bomb(frame []byte) http.HandlerFunc {
	return sending(repotest.Envelope(repoformat.Header{Shape: repoformat.DirObject, Compressed: true, DecodedSize: 1 << 36}, frame))
}

// repeated is the start of a zstd frame that holds unit, of at most one block, that many times.
func repeated(t *testing.T, unit []byte, times int) []byte {
	frame := repotest.Compress(unit)
	var h zstd.Header
	repotest.Must(t, h.Decode(frame))
	block := frame[h.HeaderSize:][:3+h.FirstBlock.CompressedSize]
	block[0] &^= 1 // it is not the last
	return append([]byte("\x28\xb5\x2f\xfd\x00\x38"), bytes.Repeat(block, times)...)
}

const importAll = `bobr-import --from "http://$HOST/master" --allow-http --trusted-key "$KEY" --all`

// overriding serves repo, except under one prefix.
func overriding(repo *repotest.Repository, prefix string, answer http.Handler) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(repo.Dir)))
	routes.Handle(prefix, answer)
	return routes
}

// The repository is signed and sound, but for what its server sends under one prefix.
func TestARepositoryPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	compressed := func(size int64, frame []byte) http.HandlerFunc {
		return sending(repotest.Envelope(repoformat.Header{Compressed: true, DecodedSize: size}, frame))
	}
	for name, c := range map[string]struct {
		prefix  string
		answer  http.HandlerFunc
		message string
	}{
		"an endless master":        {"/master", endless(nil), "4194304 bytes"},
		"an announced master":      {"/master", announcing(repoformat.MaxMaster + 1), "4194304 bytes"},
		"an endless list":          {"/lo/", endless(nil), "1073741824 bytes"},
		"an announced list":        {"/lo/", announcing(repoformat.MaxMetadata + 1), "1073741824 bytes"},
		"a forged list that fits":  {"/lo/", announcing(400 << 20), "digest"},
		"an announced index":       {"/b/", announcing(repoformat.MaxMetadata + 1), "1073741824 bytes"},
		"an envelope":              {"/o/", endless(repoformat.Header{Compressed: true, PayloadSize: repoformat.MaxEnvelope}.Append(nil)), "envelope is larger than 1 TiB"},
		"decoded content":          {"/o/", compressed(repoformat.MaxDecoded+1, repotest.Zeros(1)), "content is larger than 1 TiB"},
		"more than it declares":    {"/o/", compressed(1, repotest.Zeros(1<<20)), "more than the 1 bytes"},
		"bytes after the envelope": {"/o/", endless(repotest.Envelope(repoformat.Header{}, []byte("a"))), "bytes follow"},
		"a decompression bomb":     {"/o/", compressed(8193<<17, repotest.Zeros(8193)), "expands to 1073872896 bytes"},
		"a zstd window":            {"/o/", compressed(1, []byte(hugeZstdWindow)), "128 MiB"},
		"a path":                   {"/o/", directory(t, at.File(strings.Repeat("a", 65537), "")), "65536 bytes"},
		"a path's depth":           {"/o/", directory(t, at.File(strings.Repeat("a/", 1024)+"a", "")), "1024 levels"},
		"a name":                   {"/o/", directory(t, at.File(strings.Repeat("a", 256), "")), "255 bytes"},
		"entries":                  {"/o/", bomb(repeated(t, bytes.Repeat(entry(t, at.Dir("a")), 128), 32769)), "4194304 entries"},
		"all paths together":       {"/o/", bomb(repeated(t, entry(t, at.Dir(strings.Repeat(strings.Repeat("a", 255)+"/", 256))), 4100)), "256 MiB"},
		"a link target":            {"/o/", directory(t, at.Symlink("a", strings.Repeat("a", 4096))), "4095 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := repotest.Empty(t)
			repo.Offer(map[object.Hash][]byte{sha256.Sum256([]byte("a")): repotest.Envelope(repoformat.Header{}, []byte("a"))})
			payload := repo.Master().Payload
			script := importAll
			if c.prefix == "/b/" { // an empty index is never fetched
				payload.Slots[0].Build[0]++
				repo.Sign(payload)
				script += " --mappings > imported"
			}
			wantRefusal(servedShell(t, overriding(repo, c.prefix, c.answer)), usualCap, script, 1, c.message)
		})
	}
}

// Locators and packs are only a short cut, so one past its limit is dropped and the files come singly.
func TestAPackOrLocatorPastALimitIsPassedOverUnderAMemoryCap(t *testing.T) {
	const files = 20
	locating := func(offset, length uint32) http.HandlerFunc {
		slice := repoformat.Slice{Pack: object.Digest{1}, Offset: offset, Length: length}
		return sending(repoformat.EncodeLocator(slices.Repeat([]repoformat.Slice{slice}, files)))
	}
	for name, c := range map[string]struct {
		locator   http.HandlerFunc // nil for the true one
		asksPacks bool
	}{
		"an endless locator":    {endless(nil), false},
		"an envelope in a pack": {locating(0, repoformat.MaxPacked+1), false},
		"a pack":                {locating(repoformat.MaxPack, 1), false},
		"an endless pack":       {nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo, routes := repotest.Empty(t), http.NewServeMux()
			var askedPacks atomic.Bool
			routes.Handle("/", http.FileServer(http.Dir(repo.Dir)))
			routes.HandleFunc("/p/", func(w http.ResponseWriter, r *http.Request) {
				askedPacks.Store(true)
				endless(nil)(w, r)
			})
			if c.locator != nil {
				routes.Handle("/pi/", c.locator)
			}
			sh := servedShell(t, routes)
			sh.Run(`mkdir t; for i in $(seq "$2"); do echo "$i" > "t/$i"; done
				bobr-store add --store from --fs-tree --name t t; bobr-repo keygen k; bobr-repo init --repository "$1"
				bobr-push.sh --repository "$1" --store from --signing-key k --trusted-key k.pub t`, repo.Dir, strconv.Itoa(files))
			r := tryCapped(sh, usualCap, "KEY=k.pub; "+importAll+" --field files")
			if r.Code != 0 || r.Stdout != fmt.Sprintln(files) || askedPacks.Load() != c.asksPacks {
				t.Errorf("exit %d, stdout %q, asked for a pack: %t; stderr %.600s", r.Code, r.Stdout, askedPacks.Load(), r.Stderr)
			}
		})
	}
}

// 4,100 entries imply over four million directories, and the format's other limits allow thirty times as many.
func TestImpliedParentsCountAsEntriesUnderAMemoryCap(t *testing.T) {
	var stream []byte
	for i := range 4100 {
		stream = append(stream, entry(t, at.Dir(strconv.Itoa(i)+strings.Repeat("/a", 1023)))...)
	}
	repo := repotest.Empty(t)
	repo.Offer(map[object.Hash][]byte{{1}: nil})
	sh := servedShell(t, overriding(repo, "/o/", bomb(repotest.Compress(stream))))
	wantRefusal(sh, "3145728", importAll, 1, "4194304 entries with its implied parents") // it needs about half
}

// sourceTools realize a Source from the test's server.
const sourceTools = `
realize() {
	echo "{goals: [a], nodes: {a: {tag: Source, object_hash: '$(repeat 64 0)', origin: {$1}}}}" > r.yaml
	bobr-hash pin r.yaml | bobr-realize --quiet
}
download() { realize "tag: Http, url: 'http://$HOST/file', unpack: ${1-false}"; }
pull() { realize "tag: OciRegistry, image: '$HOST/image', digest: 'sha256:$1', platform: {os: linux, architecture: amd64}"; }
`

// xzAskingFor is the start of an xz stream whose first block has that dictionary size code.
func xzAskingFor(dictionary byte) []byte {
	checked := func(data ...byte) []byte { return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)) }
	return bytes.Join([][]byte{[]byte("\xfd7zXZ\x00"), checked(0, 1), checked(2, 0, 0x21, 1, dictionary, 0, 0, 0), make([]byte, 32)}, nil)
}

// tarClaiming is the header of a member of that size.
func tarClaiming(t *testing.T, size int64) []byte {
	var out bytes.Buffer
	repotest.Must(t, tar.NewWriter(&out).WriteHeader(&tar.Header{Name: "a", Size: size}))
	return out.Bytes()
}

func zipClaiming(t *testing.T, size uint64) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "a", Method: zip.Deflate, UncompressedSize64: size})
	repotest.Must(t, cmp.Or(err, w.Close()))
	return out.Bytes()
}

// registry has one image, of one layer that claims that size, and returns the digest of its manifest.
func registry(layerSize int64) (http.HandlerFunc, string) {
	manifest := fmt.Appendf(nil, `{"config":{"digest":"sha256:%064d"},"layers":[{"digest":"sha256:%064d","size":%d}]}`, 1, 2, layerSize)
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/manifests/") {
			sending(manifest)(w, r)
		} else {
			endless(nil)(w, r)
		}
	}, fmt.Sprintf("%x", sha256.Sum256(manifest))
}

func endlessToken(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/token" {
		endless([]byte(`{"token":"`))(w, r)
		return
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
	w.WriteHeader(http.StatusUnauthorized)
}

func TestASourcePastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	const unpack, anyImage, noRoom = "download true", `pull "$(repeat 64 1)"`, "do not fit"
	member := func(m at.Member) http.HandlerFunc { return sending(at.Tar(t, m)) }
	smallLayer, small := registry(100)
	hugeLayer, huge := registry(1 << 60)
	for name, c := range map[string]struct {
		answer          http.HandlerFunc
		script, message string
	}{
		"redirects":             {http.RedirectHandler("/again", http.StatusFound).ServeHTTP, "download", "10 redirects"},
		"an announced download": {announcing(1 << 60), "download", noRoom},
		"a tar member's size":   {sending(tarClaiming(t, 1<<60)), unpack, noRoom},
		"a zip member's size":   {sending(zipClaiming(t, 1<<60)), unpack, noRoom},
		"a member's path":       {member(at.File(strings.Repeat("a/", 2047)+"aa", "")), unpack, "4095 bytes"},
		"a member's name":       {member(at.File(strings.Repeat("a", 256), "")), unpack, "too long"},
		"a link target":         {member(at.Symlink("a", strings.Repeat("a", 4096))), unpack, "4095 bytes"},
		"a zstd window":         {sending([]byte(hugeZstdWindow)), unpack, "128 MiB"},
		"an xz dictionary":      {sending(xzAskingFor(33)), unpack, "256 MiB"}, // 384 MiB
		"an image's manifest":   {endless([]byte(`{"a":"`)), anyImage, "16 MiB"},
		"a registry's token":    {endlessToken, anyImage, "gives no token"},
		"an announced layer":    {hugeLayer, "pull " + huge, noRoom},
		"an endless layer":      {smallLayer, "pull " + small, "its bytes have the digest"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(servedShell(t, c.answer), usualCap, sourceTools+c.script, 1, c.message)
		})
	}
}

func TestAnImagePastALimitIsNotExtracted(t *testing.T) {
	const layout = `
mkdir -p image/blobs/sha256; echo '{}' > image/oci-layout
blob() { b=$(mktemp -p .); cat > "$b"; sum=$(sha256sum "$b" | cut -c-64); mv "$b" "image/blobs/sha256/$sum"; echo "\"digest\":\"sha256:$sum\""; }
extract() {
	layers="[{\"mediaType\":\"application/vnd.oci.image.layer.v1.tar\",$(blob < layer)}]"
	echo "{\"manifests\":[{$(echo "{\"config\":{$(blob)},\"layers\":$layers}" | blob)}]}" > image/index.json
	echo '{goals: [a], nodes: {a: {tag: OciExtract, inputs: {image: i}}, i: {tag: Source, origin: {tag: Path, path: image}}}}' > r.yaml
	bobr-hash pin r.yaml | bobr-realize --quiet
}
`
	for name, c := range map[string]struct {
		layer           []byte
		config, message string
	}{
		"a config":        {at.Tar(t), "repeat 16777217 ' '", "16 MiB"},
		"a member's path": {at.Tar(t, at.File(strings.Repeat("a/", 2047)+"aa", "")), "echo {}", "4095 bytes"},
		"a member's size": {tarClaiming(t, 1<<60), "echo {}", "do not fit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := testkit.NewShell(t)
			repotest.Must(t, os.WriteFile(sh.Dir+"/layer", c.layer, 0o644))
			wantRefusal(sh, usualCap, layout+c.config+" | extract", 1, c.message)
		})
	}
}

// Nothing announces these sizes, so they are met only as the disk fills. It must never get full.
func TestWhatWouldFillTheDiskIsStoppedBeforeItDoes(t *testing.T) {
	copies := []at.Member{at.File("a", strings.Repeat("a", 1<<20))}
	for i := range 100 {
		copies = append(copies, at.Link(strconv.Itoa(i), "a"))
	}
	unpacked := repotest.Envelope(repoformat.Header{Compressed: true, DecodedSize: 800 << 17}, repotest.Zeros(800))
	repo := repotest.Empty(t)
	repo.Offer(map[object.Hash][]byte{{1}: unpacked})
	for name, c := range map[string]struct {
		answer http.Handler
		script string
	}{
		"an endless download":   {endless(nil), "download"},
		"hard links, as copies": {sending(at.Tar(t, copies...)), "download true"},
		"a repository's object": {http.FileServer(http.Dir(repo.Dir)), importAll},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := servedShell(t, c.answer)
			testkit.MountNamespace(t)
			sh.Env = append(sh.Env, "BOBR_HOME="+sh.Dir+"/small", "SCRIPT="+limitTools+sourceTools+c.script)
			wantRefusal(sh, usualCap, `mkdir small; unshare --mount sh -euc "mount -t tmpfs -o size=32m none small; $SCRIPT"`, 1, "must stay so")
		})
	}
}
