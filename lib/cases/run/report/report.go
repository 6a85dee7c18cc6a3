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
	ThresholdSet bool `json:"threshold_set"`
	Repeat       int  `json:"repeat"`
	Statistics
	OutputsFrom      uuid.NullUUID      `json:"outputs_from"`
	Meta             map[string]string  `json:"meta"`
	DatasetVersionID dataset.VersionID  `json:"dataset_version_id"`
	Policy           profile.PolicyHash `json:"aggregation_policy_hash"`

	scorecard profile.Scorecard
}

// Of returns a run's verdict and counts; Measure adds its Statistics.
// It completes a run whose last worker died just before doing so, and reads no object.
func Of(ctx context.Context, c *catalog.Catalog, id uuid.UUID) (*Report, error) {
	run, err := c.CompleteRun(ctx, id)
	if err != nil {
		return nil, err
	}
	scorecard, err := c.Scorecard(ctx, id)
	if err != nil {
		return nil, err
	}
	figures, err := c.Report(ctx, run)
	return &Report{
		RunID: run.ID, Name: run.Name, Status: run.Status, Report: figures, ThresholdSet: scorecard.ThresholdSet(), Repeat: run.Repeat,
		OutputsFrom: run.OutputsFrom, Meta: run.Meta, DatasetVersionID: run.VersionID, Policy: run.Policy, scorecard: scorecard,
	}, err
}

// Passed reports whether the run has completed and nothing failed it. See ThresholdSet for what that is worth.
func (r *Report) Passed() bool { return r.GateStatus == profile.Pass }
