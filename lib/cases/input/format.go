package input

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Format is the syntax of a file.
type Format string

// The formats.
const (
	JSONL   Format = "jsonl"
	JSON    Format = "json"
	YAML    Format = "yaml"
	CSV     Format = "csv"
	TSV     Format = "tsv"
	Parquet Format = "parquet"
	XLSX    Format = "xlsx"
)

const (
	parquetMagic   = "PAR1\x15" // with the first byte of a page header or of the footer
	zipMagic       = "PK\x03\x04"
	tarMagicOffset = 257
	space          = " \t\r\n"
	sniffBytes     = 4 << 10
	maxSniffBytes  = 1 << 20
)

// ParseFormat reads the name of a format, which is also its extension. The empty name gives "".
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case "", JSONL, JSON, YAML, CSV, TSV, Parquet, XLSX:
		return format, nil
	case "ndjson", "jsonlines":
		return JSONL, nil
	case "yml":
		return YAML, nil
	}
	return "", fault.Usage.Errorf("unknown input format %q", name).WithHint("use jsonl, json, yaml, csv, tsv, parquet or xlsx")
}

// SplitName returns a file's base name without its extensions, and the format that they
// suggest, if any. A dot that starts no extension stays, as in "squad-v1.1".
func SplitName(path string) (stem string, format Format) {
	stem = filepath.Base(path)
	for outermost := true; ; outermost = false {
		extension := filepath.Ext(stem)
		name := strings.ToLower(strings.TrimPrefix(extension, "."))
		named, _ := ParseFormat(name)
		if named == XLSX { // only its content tells a workbook, and "book.xlsx.csv" is called "book.xlsx"
			named = ""
		}
		known := named != "" || name == "gz" || name == "zst" || name == "txt"
		if name == "" || extension == stem || !known && (!outermost || strings.ContainsAny(name, "0123456789-_ ")) {
			return stem, format
		}
		stem, format = strings.TrimSuffix(stem, extension), cmp.Or(format, named)
	}
}

// refuseNonDatasets names the files that get passed in place of a dataset.
func (f *File) refuseNonDatasets() error {
	head := f.start()
	_, named := SplitName(f.Name)
	refuse := func(what, hint string) error {
		return fault.Invalid.Errorf("%s is %s", f.Name, what).WithHint("%s", hint)
	}
	switch {
	case len(head) == 0 && f.failure != nil:
		return f.failure
	case len(head) == 0 && f.options.Shard && cmp.Or(f.options.Format, named) == JSONL:
		return nil
	case len(head) == 0 && f.rest == nil:
		return refuse("empty", "a dataset needs at least one record")
	case f.isBinary():
		return nil
	case f.startsWith("version https://git-lfs."):
		return refuse("a Git LFS pointer, not the data", "fetch the data with git lfs pull")
	case f.startsWith("\xd0\xcf\x11\xe0"):
		return refuse("an .xls workbook, or one with a password", "save it as .xlsx without a password, or as CSV")
	case f.startsWith("ARROW1\x00"), f.startsWith("\xff\xff\xff\xff"):
		return refuse("an Arrow file", "save it as Parquet or JSONL")
	case bytes.HasPrefix(f.head[min(len(f.head), tarMagicOffset):], []byte("ustar")) && bytes.IndexByte(f.head[:tarMagicOffset], 0) >= 0:
		return refuse("a tar archive", "unpack it, and name the files in it")
	case f.startsWith("\xfd7zXZ"), f.startsWith("BZh91AY"):
		return refuse("compressed with xz or bzip2", "decompress it into a pipe; gzip and zstd are read directly")
	case bytes.HasPrefix(bytes.ToLower(head[:min(len(head), 16)]), []byte("<!doctype html")), f.startsWith("<html"):
		return refuse("a web page, not the data", "download the raw file")
	case bytes.HasPrefix(head, []byte("```")):
		return refuse("wrapped in a Markdown code fence", "remove the lines of backticks")
	case bytes.IndexByte(head[:min(len(head), 16)], 0) >= 0:
		return refuse("not UTF-8 text: it starts with zero bytes", "for UTF-16 without a byte order mark, give bobr-ingest --encoding utf-16le")
	}
	return nil
}

func (f *File) isBinary() bool { return f.startsWith(parquetMagic) || f.startsWith(zipMagic) }

// start returns some of the file from its first character that is not white space.
func (f *File) start() []byte {
	for n := sniffBytes; ; n *= 4 {
		if head := bytes.TrimLeft(f.Peek(n), space); len(head) >= sniffBytes/2 || f.rest == nil || n >= maxSniffBytes {
			return head
		}
	}
}

// Format tells the file's format. Content counts for more than the name, which often
// misleads. If key is not empty, the records of a JSON or YAML document lie under it.
func (f *File) Format(key string) Format {
	if f.options.Format != "" {
		return f.options.Format
	}
	_, named := SplitName(f.Name)
	head := f.start()
	switch {
	case f.startsWith(parquetMagic):
		return Parquet
	case f.startsWith(zipMagic):
		return XLSX
	case named == YAML:
		return YAML
	case opens(head, '[', `{]`):
		return JSON
	case opens(head, '{', `"}`):
		return f.objectFormat(key, named)
	case named != "":
		return named
	case opens(head, '{', ""):
		return JSONL
	case looksLikeYAML(head, key):
		return YAML
	}
	return CSV
}

// opens reports whether head starts with bracket and then, if any are given, one of next.
func opens(head []byte, bracket byte, next string) bool {
	if len(head) == 0 || head[0] != bracket {
		return false
	}
	return next == "" || bytes.IndexAny(bytes.TrimLeft(head[1:], space), next) == 0
}

// objectFormat tells JSON Lines from a document, when both would start with an object.
func (f *File) objectFormat(key string, named Format) Format {
	for n := sniffBytes; ; n *= 4 {
		head := bytes.TrimLeft(f.Peek(n), space)
		line, rest, found := bytes.Cut(head, []byte{f.jsonNewline()})
		more := len(bytes.TrimLeft(rest, space)) > 0
		if !more && f.rest != nil && n < maxSniffBytes {
			continue
		}
		line = bytes.TrimRight(line, space)
		length := canon.Extent(append(line[:len(line):len(line)], ' '))
		switch {
		case length == len(line) && !more && key != "":
			if first, err := canon.Parse(line); err != nil || first.Get(key) != nil || named != JSONL && first.Get("schema") == nil {
				return JSON
			}
			return JSONL
		case length == len(line), named == JSONL && len(line) > 1 && (found || length > len(line)):
			return JSONL
		}
		return JSON
	}
}

func looksLikeYAML(head []byte, key string) bool {
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		first := string(bytes.Fields(line)[0])
		return first == "-" || first == "---" || first == "%YAML" || key != "" && strings.HasSuffix(first, ":")
	}
	return false
}
