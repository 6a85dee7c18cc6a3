package planformat

import (
	"bytes"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
)

// Hashes tie a run to its profile.
type Hashes struct {
	Profile       profile.Hash       `json:"profile_hash"`
	Policy        profile.PolicyHash `json:"aggregation_policy_hash"`
	ExecutionPlan ExecutionPlanHash  `json:"execution_plan_hash"`
}

// ExecutionPlanHash identifies a policy together with the names of its evaluators.
type ExecutionPlanHash string

// HashesOf returns the hashes of any run of p.
func HashesOf(p *profile.Profile) Hashes {
	return Hashes{p.Hash, p.PolicyHash, ExecutionPlanHash(ref.Sum(executionPlan(p)).String())}
}

func executionPlan(p *profile.Profile) canon.Value {
	var evaluators []map[string]string
	for _, reference := range p.Refs() {
		evaluators = append(evaluators, map[string]string{"evaluator_ref": reference})
	}
	return canon.MustMarshal(map[string]any{"version": 1, "aggregation_policy_hash": p.PolicyHash, "evaluators": evaluators})
}

// Configuration is what a run was asked to do. The rest of the stored object follows from it.
type Configuration struct {
	Profile    *profile.Profile
	Dataset    dataset.Identity
	ChunkSize  int
	Executions int64 // the bindings of each case's groups, summed before merging
}

type configurationDocument struct {
	document
	Snapshot canon.Value `json:"snapshot"`
}

// Encode returns the stored object.
func (c *Configuration) Encode() []byte {
	return canon.MustMarshal(configurationDocument{document{Schema: ref.RunConfiguration}, c.snapshot()})
}

func (c *Configuration) snapshot() canon.Value {
	p, hashes, refs := c.Profile, HashesOf(c.Profile), len(c.Profile.Refs())
	return canon.MustMarshal(map[string]any{
		"profile":                 p.Source,
		"agent":                   p.Agent,
		"dataset_ref":             c.Dataset,
		"dataset_version_id":      c.Dataset.VersionID,
		"dataset_hash":            c.Dataset.Hash,
		"profile_hash":            hashes.Profile,
		"aggregation_policy_hash": hashes.Policy,
		"execution_plan_hash":     hashes.ExecutionPlan,
		"profile_version_id":      p.ID + "/" + p.Version,
		"execution_plan":          executionPlan(p),
		"chunk_size":              c.ChunkSize,
		"executability": map[string]any{
			"expected_execution_count":           c.Dataset.CaseCount,
			"expected_evaluator_execution_count": c.Executions,
			"unique_evaluator_ref_count":         refs,
			"runnable_evaluator_ref_count":       refs,
		},
	})
}

// DecodeConfiguration also validates: every hash and repeated value must recompute.
func DecodeConfiguration(object *ref.Verified) (*Configuration, error) {
	doc, err := decode[configurationDocument](object, ref.RunConfiguration)
	if err != nil {
		return nil, err
	}
	var given struct {
		Profile       canon.Value      `json:"profile"`
		Dataset       dataset.Identity `json:"dataset_ref"`
		ChunkSize     int              `json:"chunk_size"`
		Executability struct {
			Executions int64 `json:"expected_evaluator_execution_count"`
		} `json:"executability"`
	}
	if err := doc.Snapshot.DecodeKnown(&given); err != nil {
		return nil, doc.damaged("%v", err)
	}
	c := &Configuration{Dataset: given.Dataset, ChunkSize: given.ChunkSize, Executions: given.Executability.Executions}
	if c.Profile, err = profile.Parse(given.Profile); err != nil {
		return nil, doc.damaged("%v", err)
	}
	if c.ChunkSize < 1 || c.ChunkSize > MaxChunkSize || c.Executions < int64(c.Dataset.CaseCount) {
		return nil, doc.damaged("its chunk size or its count of executions is out of range")
	}
	if !bytes.Equal(c.snapshot(), doc.Snapshot) {
		return nil, doc.damaged("its hashes or repeated values do not follow from its profile and dataset")
	}
	return c, nil
}
