package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strings"

	"bobr/lib/fault"
)

const (
	// MaxUnpackedBytes bounds a workbook, both packed and unpacked. The library holds all of it.
	MaxUnpackedBytes = 128 << 20
	// maxElements bounds the XML outside the sheets, mostly shared strings, of which the library builds trees.
	maxElements = 2_000_000

	saveAsCSV = "save the sheet as CSV, which may be far larger"
)

// An archive is the parts of a workbook, by their names in lower case.
type archive map[string]*zip.File

// openArchive checks the limits and every part's checksum, which the library ignores.
func openArchive(file *io.SectionReader) (archive, error) {
	tooLarge := fault.Invalid.Errorf("the workbook unpacks to more than the limit of %d MiB", MaxUnpackedBytes>>20).WithHint(saveAsCSV)
	if file.Size() > MaxUnpackedBytes {
		return nil, tooLarge
	}
	reader, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, err
	}
	parts, room := archive{}, uint64(MaxUnpackedBytes)
	for _, part := range reader.File {
		parts[partName(part.Name)] = part
	}
	if parts["xl/workbook.xml"] == nil {
		return nil, fault.Invalid.Errorf("this zip archive is not an .xlsx workbook").WithHint("unpack it, or save the sheet as .xlsx or CSV")
	}
	if len(parts) < len(reader.File) {
		return nil, errors.New("two parts have one name")
	}
	for _, part := range reader.File {
		if part.UncompressedSize64 > room { // the reader refuses a part that is longer than it says
			return nil, tooLarge
		}
		room -= part.UncompressedSize64
	}
	return parts, parts.verify()
}

func partName(name string) string { return strings.ToLower(strings.ReplaceAll(name, `\`, "/")) }

func (a archive) verify() error {
	var counter elementCounter
	for name, part := range a {
		var sink io.Writer = &counter
		if strings.HasPrefix(name, "xl/worksheets/") || strings.HasPrefix(name, "xl/pivotcache/") || strings.HasPrefix(name, "xl/media/") {
			sink = io.Discard
		}
		content, err := part.Open()
		if err != nil {
			return err
		}
		_, err = io.Copy(sink, content)
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	if counter.elements > maxElements {
		return fault.Invalid.Errorf("the workbook's strings and styles take more than the limit of %d XML elements", maxElements).WithHint(saveAsCSV)
	}
	return nil
}

// An elementCounter counts the tags written to it, without closing ones.
type elementCounter struct {
	elements int
	previous byte
}

func (c *elementCounter) Write(text []byte) (int, error) {
	for _, b := range text {
		if c.previous == '<' && b != '/' {
			c.elements++
		}
		c.previous = b
	}
	return len(text), nil
}

func (a archive) open(name string) (io.ReadCloser, error) {
	part := a[partName(name)]
	if part == nil {
		return nil, errors.New("a part is missing")
	}
	return part.Open()
}

// openSheet opens the XML of the sheet that the workbook refers to by id.
func (a archive) openSheet(id string) (io.ReadCloser, error) {
	content, err := a.open("xl/_rels/workbook.xml.rels")
	if err != nil {
		return nil, err
	}
	defer content.Close()
	var document struct {
		Relationships []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := xml.NewDecoder(content).Decode(&document); err != nil {
		return nil, err
	}
	var target string
	for _, relationship := range document.Relationships {
		if relationship.ID == id {
			target = relationship.Target
		}
	}
	if absolute, ok := strings.CutPrefix(target, "/"); ok {
		return a.open(absolute)
	}
	return a.open(path.Join("xl", target))
}
