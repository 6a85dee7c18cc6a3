package plan

import (
	"context"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/publish"
	"bobr/lib/cases/run/planformat"
)

// prepare writes the plan's objects, children before parents, and makes the plan ready.
func (c *creation) prepare(ctx context.Context, lease *catalog.Lease, run *catalog.Run) error {
	if err := c.takeSurvey(ctx); err != nil {
		return err
	}
	publisher, err := publish.Start(ctx, lease, c.owner, run.Limits, run.Layout().Home(run.Alias).Prefix)
	if err != nil {
		return err
	}
	defer publisher.Close()
	manifest, err := c.putParts(run, publisher.Put)
	if err != nil {
		return err
	}
	reference, err := publisher.Put(only(datasetformat.KindManifest), ref.RunPlanManifest, manifest.Encode())
	if err != nil {
		return err
	}
	if err := publisher.Flush(); err != nil {
		return err
	}
	projections := make([]ref.Digest, len(c.survey.shards))
	for i, shard := range c.survey.shards {
		projections[i] = shard.projection.Sum()
	}
	if err := lease.PublishPlan(ctx, reference, manifest, projections); err != nil {
		return err
	}
	run.Manifest, run.ChunkCursor = &reference, run.ChunkCount
	return nil
}

// putParts puts all that the manifest refers to, and returns the manifest.
func (c *creation) putParts(run *catalog.Run, put datasetformat.Put) (m *planformat.Manifest, err error) {
	layout := run.Layout()
	m = &planformat.Manifest{Run: run.ID, Hashes: run.Hashes, Dataset: c.Dataset.Manifest, ChunkCount: run.ChunkCount}
	if m.Chunks, err = planformat.PutChunks(layout, run.Limits, c.survey.chunkProjections(), put); err != nil {
		return nil, err
	}
	for i, totals := range layout.Totals() {
		chain, err := planformat.PutGateChain(i, c.Profile.Scorecard.Gates, c.survey.shards[i].gates, run.Limits, put)
		if err != nil {
			return nil, err
		}
		m.Shards = append(m.Shards, planformat.Shard{Totals: totals, Gates: chain})
	}
	configuration := planformat.Configuration{Profile: c.Profile, Dataset: run.Identity, ChunkSize: run.ChunkSize, Executions: c.survey.executions}
	m.Configuration, err = put(only(planformat.KindConfiguration), ref.RunConfiguration, configuration.Encode())
	return m, err
}

// only is the slot of a kind of which a plan has one object.
func only(kind datasetformat.Kind) datasetformat.Slot {
	return datasetformat.Slot{Kind: kind, Range: datasetformat.Range{End: 1}}
}
