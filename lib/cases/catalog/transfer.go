package catalog

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// RunState is what another catalog needs of a run, besides its dataset, its profile and its chunks.
type RunState struct {
	ID         uuid.UUID          `json:"run_id"`
	Name       *string            `json:"name"`
	Meta       map[string]string  `json:"meta"`
	Status     RunStatus          `json:"status"`
	GateStatus profile.GateStatus `json:"gate_status"`
	ChunkSize  int                `json:"chunk_size"`
	Repeat     int                `json:"repeat"`
	planformat.Hashes
	Request     string              `json:"request_hash"`
	Reuse       uuid.NullUUID       `json:"reuse"`
	OutputsFrom uuid.NullUUID       `json:"outputs_from"`
	Evaluator   *result.Fingerprint `json:"evaluator"`
	Creation
	EndedAt   Time              `json:"ended_at"`
	Scorecard profile.Scorecard `json:"scorecard"`
	Report    *profile.Report   `json:"report"` // set exactly when the run is completed
}

// RunState returns the state of a run that has been activated.
func (c *Catalog) RunState(ctx context.Context, r Run) (RunState, error) {
	s := RunState{
		ID: r.ID, Name: r.Name, Meta: r.Meta, Status: r.Status, GateStatus: r.GateStatus, ChunkSize: r.ChunkSize, Repeat: r.Repeat,
		Hashes: r.Hashes, Request: r.Request, Reuse: r.Reuse, OutputsFrom: r.OutputsFrom, Evaluator: r.Evaluator,
		Creation: r.Creation, EndedAt: r.EndedAt,
	}
	var activated bool
	err := c.read(ctx, "read run state", func(tx *tx) error {
		var report *profile.Report
		found, err := tx.one(`SELECT scorecard, report, EXISTS (SELECT 1 FROM run_plan_shards WHERE run_id = $1 AND gate_counts IS NOT NULL)
			FROM runs WHERE id = $1`, r.ID).scan(asJSON(&s.Scorecard), asJSON(&report), &activated)
		if err == nil && !found {
			return deleted(OfRun, r.ID)
		}
		if r.Status == RunCompleted {
			s.Report = report
		}
		return err
	})
	if err == nil && (!activated || r.Status == RunCreating) {
		return s, fault.Conflict.Errorf("run %s is %s and was never opened to workers, so it has nothing to export", r.ID, r.Status).
			WithHint("bobr-ingest cat exports its dataset")
	}
	return s, err
}

// Check refuses a state that no catalog could have given.
func (s *RunState) Check() error {
	texts := s.Request
	for _, text := range []*string{s.Name, s.CreatedBy} {
		if text != nil {
			texts += *text
		}
	}
	verdictFits := s.Status.Active() && s.GateStatus == "pending" || s.Status == RunCancelled && s.GateStatus == profile.Fail ||
		s.Status == RunCompleted && s.Report != nil && s.GateStatus == s.Report.GateStatus && (s.GateStatus == profile.Fail || s.GateStatus == profile.Pass)
	switch {
	case s.ID == uuid.Nil || !isText(texts) || strings.HasPrefix(s.Request, importMark):
		return fault.Corrupt.Errorf("the run's id, name, request or creator is not valid")
	case !verdictFits || (s.Report != nil) != (s.Status == RunCompleted) || (s.EndedAt != 0) != s.Status.Ended():
		return fault.Corrupt.Errorf("the run's status, verdict, report and end do not agree")
	}
	return ref.CheckRanges(
		ref.Range{Name: "chunk_size", Value: int64(s.ChunkSize), Low: 1, High: planformat.MaxChunkSize},
		ref.Range{Name: "repeat", Value: int64(s.Repeat), Low: 1, High: 1 << 16})
}

// ChunkState is a chunk as another catalog gets it: without any lease.
type ChunkState struct {
	Index      int
	Status     ChunkStatus
	Recoveries int
	Crashes    int
	Record     *result.Record // nil if it has no results
	Given      result.Parts   // the outputs that are sent with its cases
}

// ChunkStates calls visit for each chunk of a run, in order.
func (c *Catalog) ChunkStates(ctx context.Context, run uuid.UUID, visit func(ChunkState) error) error {
	return paged(ctx, c, "read chunk states", visit, func(tx *tx, last *ChunkState) (page []ChunkState, err error) {
		after := -1
		if last != nil {
			after = last.Index
		}
		err = tx.each(`SELECT c.chunk_index, CASE c.status WHEN 'leased' THEN 'pending' ELSE c.status END, c.recovery_count, c.crash_count, c.given_outputs,
			COALESCE(s.summary, d.summary), COALESCE(s.results_digest, d.results_digest, ''), COALESCE(s.outputs, d.outputs), COALESCE(s.results, d.results)
			FROM run_chunks c
			LEFT JOIN run_chunk_settlements s ON s.run_id = c.run_id AND s.chunk_index = c.chunk_index
			LEFT JOIN run_chunk_drafts d ON d.run_id = c.run_id AND d.chunk_index = c.chunk_index
			WHERE c.run_id = $1 AND c.chunk_index > $2 ORDER BY c.chunk_index LIMIT 32`, []any{run, after}, func(scan scanner) error {
			var s ChunkState
			var r result.Record
			err := scan(&s.Index, &s.Status, &s.Recoveries, &s.Crashes, asJSON(&s.Given), asJSON(&r.Tally), &r.Digest, asJSON(&r.Outputs), &r.Cases)
			if r.Tally != nil && s.Status != ChunkFailed {
				s.Record = &r
			}
			page = append(page, s)
			return err
		})
		return pageOfRun(tx, run, page, err)
	})
}

// importMark starts the request of a run whose import is not finished.
const importMark = "import "

// ImportRequest is the Request that a run has while the stream with that digest is imported.
// No creation has such a request, so none adopts the run.
func ImportRequest(stream ref.Digest) string { return importMark + stream.String() }

// Importing reports whether the run's import was begun and not finished.
func (r *Run) Importing() bool { return strings.HasPrefix(r.Request, importMark) }

// RestoreChunks gives admitted chunks their states, whose objects are stored. It can be repeated.
func (l *Lease) RestoreChunks(ctx context.Context, run Run, states []ChunkState) error {
	return l.fenced(ctx, "restore chunks", func(tx *tx) error {
		which, args := among(run.ID, states, func(s ChunkState) int { return s.Index })
		chunks, err := tx.chunks(`WHERE `+which+` ORDER BY chunk_index`, args...)
		if err != nil {
			return err
		}
		var receipts []receipt
		for i, chunk := range chunks {
			if chunk.Status != ChunkPending {
				continue
			}
			if err := tx.restoreChunk(&run, states[i]); err != nil {
				return err
			}
			switch s := states[i]; s.Status {
			case ChunkCompleted:
				receipts = append(receipts, receipt{Place: chunk.Place, disposition: s.Status, record: s.Record})
			case ChunkFailed, ChunkCancelled:
				receipts = append(receipts, receipt{Place: chunk.Place, disposition: s.Status})
			}
		}
		return tx.settle(&run, receipts)
	})
}

// restoreChunk restores all but a chunk's receipt. For most chunks that is nothing.
func (t *tx) restoreChunk(run *Run, s ChunkState) error {
	if s.Record != nil && s.Status != ChunkCompleted {
		if err := t.draft(run.ID, s.Index, s.Record); err != nil {
			return err
		}
	}
	if len(s.Given) > 0 {
		if err := t.give(run, Carried{Index: s.Index, Given: s.Given}); err != nil {
			return err
		}
	}
	if s.Recoveries == 0 && s.Crashes == 0 {
		return nil
	}
	_, err := t.exec(`UPDATE run_chunks SET recovery_count = $3, crash_count = $4 WHERE run_id = $1 AND chunk_index = $2`,
		run.ID, s.Index, s.Recoveries, s.Crashes)
	return err
}

// FinishImport is Activate for an imported run, which takes its own state in the same transaction.
func (l *Lease) FinishImport(ctx context.Context, planned planformat.Fold, counts [][]int64, s RunState) (Run, error) {
	return l.activate(ctx, planned, counts, func(tx *tx) error {
		var report, endedAt, evaluator any
		if s.Report != nil {
			report = asJSON(s.Report)
		}
		if s.Evaluator != nil {
			evaluator = asJSON(s.Evaluator)
		}
		if s.Status.Ended() {
			endedAt = int64(s.EndedAt)
			if err := tx.revoke(plans, l.ID); err != nil {
				return err
			}
		}
		if _, err := tx.exec(`UPDATE run_plans SET execution_requested = TRUE WHERE run_id = $1`, l.ID); err != nil {
			return err
		}
		_, err := tx.exec(`UPDATE runs SET status = $2, gate_status = $3, report = $4, ended_at = $5,
			request_hash = $6, reuse_run_id = $7, outputs_run_id = $8, evaluator = $9 WHERE id = $1`,
			l.ID, s.Status, s.GateStatus, report, endedAt, s.Request, s.Reuse, s.OutputsFrom, evaluator)
		if err != nil {
			return err
		}
		run, err := tx.run(l.ID)
		if err == nil {
			_, err = tx.foldReceipts(&run, s.Status == RunCompleted) // which checks them against the plan
		}
		return err
	})
}
