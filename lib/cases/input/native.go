package input

import (
	"errors"
	"fmt"
	"io"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
)

// OpenDataset opens a native dataset in JSON, YAML or JSONL; "-" is standard input.
func OpenDataset(path string, options Options) (*pipeline.Source, error) {
	f, err := Open(path, options)
	if err != nil {
		return nil, err
	}
	s, err := f.Dataset()
	if err != nil {
		_ = f.Close()
	}
	return s, err
}

// Dataset is OpenDataset for a file that is open already. The Source will close it.
func (f *File) Dataset() (*pipeline.Source, error) {
	var (
		document Document
		err      error
	)
	switch format := f.Format(dataset.CasesKey); format {
	case JSONL:
		document, err = f.readHeader()
	case JSON:
		document, err = f.JSON(dataset.CasesKey)
	case YAML:
		document, err = f.YAML(dataset.CasesKey)
	default:
		err = notNative(f.Name, "its format is "+string(format), nil)
	}
	if err != nil {
		return nil, err
	}
	fields, err := dataset.ParseFields(document.Fields)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return f.Source(fields, document.Reader, f), nil
}

// Source returns a dataset of records under this file's name, size and options.
func (f *File) Source(fields dataset.Fields, records feed.Reader, closer io.Closer) *pipeline.Source {
	return &pipeline.Source{
		Fields: fields, Label: f.Name, Size: f.Size(), Records: records, Closer: closer,
		CaseBytes: f.options.RecordBytes, Scratch: f.options.Scratch,
	}
}

func notNative(file, why string, sample canon.Value) error {
	return fault.Invalid.Errorf("%w", &ShapeError{Message: file + " is not a native dataset: " + why, Sample: sample}).
		WithHint("give bobr-ingest --input COLUMN to convert other records")
}

// readHeader reads the first line of JSONL.
func (f *File) readHeader() (Document, error) {
	lines := f.Lines()
	var c feed.Chunk
	if err := lines.One(&c, f.options.FieldsBytes); errors.Is(err, io.EOF) {
		return Document{}, fault.Invalid.Errorf("%s is empty", f.Name)
	} else if err != nil {
		return Document{}, err
	}
	line, err := canon.Parse(c.Text(0))
	if err != nil {
		return Document{}, c.Blame(0, err)
	}
	var header struct {
		Schema string      `json:"schema"`
		Fields canon.Value `json:"fields"`
	}
	if line.Get("schema") == nil || line.Get("fields") == nil {
		return Document{}, notNative(f.Name, `its first line is not {"schema":"`+dataset.UploadSchema+`","fields":{…}}`, line)
	}
	if err = line.Decode(&header); err == nil && header.Schema != dataset.UploadSchema {
		err = fault.Invalid.Errorf("the schema is %.80q, not %q", header.Schema, dataset.UploadSchema)
	}
	if err != nil {
		return Document{}, c.Blame(0, err)
	}
	return Document{Reader: lines, Fields: header.Fields}, nil
}
