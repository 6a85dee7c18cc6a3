// Package report tells how a run went: as a whole, case by case, and against another run.
package report

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
)

// Report is a run's verdict and figures. They are provisional until its status is completed.
type Report struct {
	RunID  uuid.UUID         `json:"run_id"`
	Name   *string           `json:"name"`
	Status catalog.RunStatus `json:"status"`
	profile.Report
	Meta             map[string]string  `json:"meta"`
	DatasetVersionID dataset.VersionID  `json:"dataset_version_id"`
	Policy           profile.PolicyHash `json:"aggregation_policy_hash"`
}

// Of reports on a run. It completes one whose last worker died just before doing so, and reads no object.
func Of(ctx context.Context, c *catalog.Catalog, id uuid.UUID) (*Report, error) {
	run, err := c.CompleteRun(ctx, id)
	if err != nil {
		return nil, err
	}
	figures, err := c.Report(ctx, run)
	return &Report{run.ID, run.Name, run.Status, figures, run.Meta, run.VersionID, run.Policy}, err
}

// Passed reports whether the run has completed and passed.
func (r *Report) Passed() bool { return r.GateStatus == profile.Pass }
