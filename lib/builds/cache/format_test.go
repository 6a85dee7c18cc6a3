package cache

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	sampleFacts = []fact{
		{kind: umaskFact}, {contentFact, 'f', "\x00a/main.c"}, {typeFact, '-', "/usr/include/a.h"}, {typeFact, 'l', "/usr/include/\xff"},
	}
	sampleSet = newPathSet(sampleFacts, []state{"22", "f-1", "-", "lx"}, time.Second)
)

// What decodes is encoded to a path set with the same facts, and nothing makes the decoder panic.
func FuzzIndex(f *testing.F) {
	f.Add(encodeIndex(sampleSet, []pathSet{newPathSet(nil, nil, 0)}))
	f.Add([]byte(indexHeader + "\x00\x06\xff\xff\xff\xff\x0f\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		sets, _ := decodeIndex(data)
		for _, set := range sets {
			facts, err := set.decode()
			if err != nil {
				continue
			}
			again, err := newPathSet(facts, make([]state, len(facts)), 0).decode()
			if err != nil || !slices.Equal(facts, again) {
				t.Fatalf("%v became %v: %v", facts, again, err)
			}
		}
	})
}

func FuzzResultTable(f *testing.F) {
	f.Add(append(encodeTable([]output{{action: writeFile, path: "a.o", mode: mode{masked, 0o666}, size: 2}, {action: printStderr, size: 1}}), "abc"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		outputs, size, err := readTable(bytes.NewReader(data), int64(len(data)))
		for _, o := range outputs {
			size += o.size
		}
		if err == nil && size != int64(len(data)) {
			t.Fatalf("a result of %d bytes claims %d", len(data), size)
		}
	})
}

func FuzzLoaderCache(f *testing.F) {
	f.Add([]byte("glibc-ld.so.cache1.1\x01\x00\x00\x00" + strings.Repeat("\x00", 28) + "\x48\x00\x00\x00\x48" + strings.Repeat("\x00", 15) + "libc.so.6\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if picked, _ := loaderEntries(data, []string{"libc.so.6"}); len(picked) > 0 && !bytes.Contains(data, []byte("libc.so.6")) {
			t.Fatalf("picked %q", picked)
		}
	})
}

func TestIndexKeepsTheLatestPathSets(t *testing.T) {
	var sets []pathSet
	for _, path := range strings.Fields("a b c d e f g h i j c") {
		var err error
		sets, err = decodeIndex(encodeIndex(newPathSet([]fact{{typeFact, '-', path}}, []state{"-"}, 0), sets))
		if err != nil {
			t.Fatal(err)
		}
	}
	got := ""
	for _, set := range sets {
		facts, _ := set.decode()
		got += facts[0].path
	}
	if got != "cjihgfed" {
		t.Errorf("it holds %s", got)
	}
}

func TestPathSetThatSpellsOutTooMuch(t *testing.T) {
	facts := slices.Repeat([]fact{{typeFact, '-', strings.Repeat("x", 4000)}}, 2*maxPathSetBytes/4000)
	if _, err := newPathSet(facts, make([]state, len(facts)), 0).decode(); err == nil {
		t.Error("it was decoded")
	}
}

func TestWordsAreFoundAcrossWrites(t *testing.T) {
	const text = "some text with /a/checkout and __TIMESTAMP__ in it, and more after them"
	for size := 1; size <= len(text); size++ {
		words, macros := newFinder("/a/checkout", "/another"), new(macroFinder)
		for chunk := range slices.Chunk([]byte(text), size) {
			_, _ = words.Write(chunk)
			_, _ = macros.Write(chunk)
		}
		if !words.foundAny("/a/checkout") || words.foundAny("/another") || macros.found != timestamp {
			t.Errorf("in chunks of %d it found %v and %b", size, words.found, macros.found)
		}
	}
}

func TestKnownToolNames(t *testing.T) {
	for name, want := range map[string]toolKind{
		"cc": compiler, "g++-12": compiler, "clang++-14.0": compiler, "x86_64-linux-gnu-gcc-12": compiler, "arm-none-eabi-as": compiler,
		"ld.gold": linker, "llvm-ar-14": archiver, "x86_64-linux-gnu-gcc-ranlib-12": archiver, "objcopy": plain, "bison": plain,
		"run-as": "", "tar": "", "clang-format": "", "gcc-nm": "", "ldd": "", "*": "", "c89-gcc": "",
	} {
		var got toolKind
		if tool := findTool("", name); tool != nil {
			got = tool.kind
		}
		if got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}
