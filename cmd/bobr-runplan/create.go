package main

import (
	"strings"

	"github.com/google/uuid"
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/canon"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var createVerb = &tool.Verb{
	Name:    "create",
	Args:    "[DATASET...]",
	Summary: "publish a run's plan and open it to workers",
	Description: `DATASET is an id, a dataset_version_id, NAME or NAME@LABEL. Without --profile each case has one ` +
		`result, a boolean or a number from 0 to 1, and the run passes by --min-score and --min-coverage.

After an interruption the same command finishes the same run. A profile is at most 8 MiB and 125 levels deep, ` +
		`with at most 64 gates. It is stored for good, so it must hold no secret.`,
	Examples: []string{
		"bobr-ingest qa.jsonl --input question --expected answer | bobr-runplan --min-score 0.8",
		"bobr-runplan create qa --profile profile.yaml --name nightly --meta model=small",
		"bobr-runplan create qa --profile profile.yaml --name nightly --meta model=small --reuse nightly",
		"bobr-runplan create qa --outputs-from nightly | bobr-runplan work -- bobr-score exact",
	},
	Flags: site.Flags(
		&cli.StringFlag{Name: "profile", Usage: "the JSON or YAML `FILE` of bindings and gates"},
		&cli.Float64Flag{Name: "min-score", Usage: "without a profile, the least mean `SCORE` that passes"},
		&cli.Float64Flag{Name: "min-coverage", Value: 1, Usage: "without a profile, the least `SHARE` of cases that must have a score"},
		&cli.StringFlag{Name: "name", Usage: "a `NAME` by which other commands find the latest such run"},
		&cli.StringSliceFlag{Name: "meta", Usage: "record `KEY=VALUE`, such as the model under test"},
		&cli.IntFlag{Name: "repeat", Usage: "evaluate each case `N` times, up to 1024", DefaultText: "1, or as in --outputs-from"},
		&cli.IntFlag{Name: "chunk-size", Usage: "give a worker `N` cases at a time, 1 to 100", DefaultText: "100, divided by --repeat"},
		&cli.StringFlag{Name: "outputs-from", Usage: "send each case with the output that it has in `RUN`, so that it is only scored again"},
		&cli.StringFlag{Name: "reuse", Usage: "carry over the scored results of `RUN` for cases that have not changed"},
		&cli.StringFlag{Name: "run-id", Usage: "create or finish the run with this `UUID`"},
		&cli.BoolFlag{Name: "prepare-only", Usage: "publish the plan, but leave opening it to activate"},
		&cli.BoolFlag{Name: "continue", Usage: "print the run that the same command created, if it has not ended, instead of a new one"},
		&cli.StringFlag{Name: "fingerprint", Usage: "neither continue nor reuse a run of another evaluator than this `LINE` of the fingerprint verb"},
		waitFlag,
	),
	Chains: true,
	Run: func(call *tool.Call) error {
		request, err := requestOf(call)
		if err != nil {
			return err
		}
		return site.Each(call, site.Writing, []string{"id", "dataset", "dataset_version_id"}, func(s *site.Site, name string) error {
			if request.Dataset, err = s.Catalog.Resolve(call.Ctx, name); err != nil {
				return err
			}
			if err := setSizes(call, s, &request); err != nil {
				return err
			}
			return printer(call)(plan.Create(call.Ctx, s.Catalog, s.Storage, request))
		})
	},
}

func requestOf(call *tool.Call) (r plan.Request, err error) {
	r = plan.Request{
		Name: call.String("name"), Reuse: call.String("reuse"), OutputsFrom: call.String("outputs-from"), Meta: map[string]string{},
		PrepareOnly: call.Bool("prepare-only"), Continue: call.Bool("continue"), Wait: call.Bool("wait"),
	}
	for _, pair := range call.StringSlice("meta") {
		key, value, paired := strings.Cut(pair, "=")
		if _, repeated := r.Meta[key]; repeated || !paired || key == "" {
			return r, fault.Usage.Errorf("--meta takes KEY=VALUE, each key once")
		}
		r.Meta[key] = value
	}
	r.RunID.Valid = call.IsSet("run-id")
	if r.RunID.Valid {
		if r.RunID.UUID, err = uuid.Parse(call.String("run-id")); err != nil {
			return r, fault.Usage.Errorf("--run-id must be a UUID").WithHint("to give a run a name, use --name")
		}
	}
	if call.IsSet("fingerprint") {
		if err := canon.Unmarshal([]byte(call.String("fingerprint")), &r.Evaluator); err != nil {
			return r, fault.Usage.Errorf("--fingerprint takes a line of bobr-runplan fingerprint: %v", err)
		}
	}
	r.Profile, err = profileOf(call)
	return r, err
}

// setSizes sets the number of repeats and the chunk size, whose defaults depend on other things.
func setSizes(call *tool.Call, s *site.Site, r *plan.Request) error {
	r.Repeat = 1
	if call.IsSet("repeat") {
		r.Repeat = call.Int("repeat")
	} else if r.OutputsFrom != "" {
		source, err := s.Catalog.FindRun(call.Ctx, r.OutputsFrom)
		if err != nil {
			return err
		}
		r.Repeat = source.Repeat
	}
	r.ChunkSize = plan.DefaultChunkSize(r.Repeat)
	if call.IsSet("chunk-size") {
		r.ChunkSize = call.Int("chunk-size")
	}
	return nil
}

func profileOf(call *tool.Call) (*profile.Profile, error) {
	if !call.IsSet("profile") {
		return profile.Generate(call.Float64("min-score"), call.Float64("min-coverage"))
	}
	if call.IsSet("min-score") || call.IsSet("min-coverage") {
		return nil, fault.Usage.Errorf("--min-score and --min-coverage have no effect with --profile").
			WithHint("set min_mean_score and min_coverage in a gate of the profile")
	}
	file, err := call.Open(call.String("profile"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return profile.Read(file, file.Name)
}
