// Package export writes a run's results as a table, a row for each result.
package export

import (
	"strings"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/run/report"
	"bobr/lib/cases/run/result"
)

// Writer writes rows in one format. Close ends the table, and leaves the underlying writer open.
type Writer interface {
	Write(*Row) error
	Close() error
}

// Row is one result with its case. Its fields are the columns of every format, and nil is an empty cell.
type Row struct {
	RunID       string   `parquet:"run_id,dict"`
	CaseOrdinal int64    `parquet:"case_ordinal"`
	CaseID      string   `parquet:"case_id"`
	CaseHash    string   `parquet:"case_hash"`
	SourceID    *string  `parquet:"source_id"`
	CaseStatus  string   `parquet:"case_status,dict"`
	CaseScore   *float64 `parquet:"case_score"`

	Repeat    *int64   `parquet:"repeat"`
	BindingID *string  `parquet:"binding_id,dict"`
	Outcome   *string  `parquet:"outcome,dict"`
	Score     *float64 `parquet:"score"`
	Value     *string  `parquet:"value"`
	Unit      *string  `parquet:"unit"`
	Message   *string  `parquet:"message"`
	Answer    *string  `parquet:"answer"`
	Unparsed  bool     `parquet:"unparsed"`
	Reused    bool     `parquet:"reused"`

	Input    *string `parquet:"input"`
	Expected *string `parquet:"expected"`
	Output   *string `parquet:"output"`
	Context  *string `parquet:"context"`
	Group    *string `parquet:"case_group"`
	Tags     *string `parquet:"tags"`
	Metadata *string `parquet:"metadata"`

	InputTokens     *int64   `parquet:"input_tokens"`
	OutputTokens    *int64   `parquet:"output_tokens"`
	CachedTokens    *int64   `parquet:"cached_tokens"`
	ReasoningTokens *int64   `parquet:"reasoning_tokens"`
	LatencyMS       *float64 `parquet:"latency_ms"`
	Cost            *float64 `parquet:"cost"`
	FinishReason    *string  `parquet:"finish_reason"`
	JudgeCost       *float64 `parquet:"judge_cost"`

	// JSONColumns lists the cells of this row that hold JSON, which tells the number 1 from the string "1".
	JSONColumns string `parquet:"json_columns,dict"`
}

// Add writes the rows of a case, which must have its source. A case without results has one row.
func Add(w Writer, run uuid.UUID, line *report.Line) error {
	base := Row{
		RunID: run.String(), CaseOrdinal: int64(line.Ordinal), CaseID: line.ID.String(), CaseHash: line.Hash.String(),
		CaseStatus: string(line.Status), CaseScore: line.Score,
	}
	source := line.Source
	base.SourceID = base.cell("source_id", source.SourceID)
	base.Input = base.cell("input", source.Input)
	base.Expected = base.cell("expected", source.Expected)
	base.Context = base.cell("context", source.Context)
	base.Group = base.cell("case_group", source.Group)
	base.Tags = base.cell("tags", source.Tags)
	base.Metadata = base.cell("metadata", source.Metadata)
	if len(line.Results) == 0 {
		return w.Write(&base)
	}
	for i := range line.Results {
		row := base
		row.setResult(&line.Results[i])
		if err := w.Write(&row); err != nil {
			return err
		}
	}
	return nil
}

func (row *Row) setResult(r *result.Result) {
	row.Repeat, row.BindingID, row.Outcome, row.Score = new(int64(r.Repeat)), &r.BindingID, new(string(r.Outcome)), r.Score
	row.Unit, row.Message, row.Unparsed, row.Reused = optional(r.Unit), optional(r.Message), r.Unparsed, r.Reused
	row.Value = row.cell("value", r.Value)
	row.Answer = row.cell("answer", r.Answer)
	row.Output = row.cell("output", r.Output)

	u := result.ParseUsage(r.Usage)
	row.InputTokens, row.OutputTokens, row.CachedTokens, row.ReasoningTokens = u.InputTokens, u.OutputTokens, u.CachedTokens, u.ReasoningTokens
	row.LatencyMS, row.Cost, row.FinishReason = u.LatencyMS, u.Cost, optional(u.FinishReason)
	row.JudgeCost = result.ParseUsage(r.JudgeUsage).Cost
}

// cell returns a string as it is, and any other value as JSON, which it notes.
func (row *Row) cell(column string, v canon.Value) *string {
	switch v.Kind() {
	case canon.Absent:
		return nil
	case canon.Text:
		return new(v.Text())
	}
	row.JSONColumns = strings.TrimPrefix(row.JSONColumns+" "+column, " ")
	return new(string(v))
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
