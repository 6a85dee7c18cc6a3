package main

import (
	"time"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/work"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// eachRun calls do with the run that each operand means.
func eachRun(call *tool.Call, open site.Opener, do func(*site.Site, catalog.Run) error) error {
	return site.Each(call, open, []string{"run_id"}, func(s *site.Site, name string) error {
		run, err := s.Catalog.FindRun(call.Ctx, name)
		if err != nil {
			return err
		}
		return do(s, run)
	})
}

// eachLease calls do with the chunk that each operand's token holds.
func eachLease(call *tool.Call, open site.Opener, do func(*site.Site, *work.Held) error) error {
	return site.Each(call, open, []string{"lease_token"}, func(s *site.Site, text string) error {
		token, err := catalog.ParseToken(text)
		if err != nil {
			return err
		}
		held, err := work.Hold(call.Ctx, s.Catalog, token)
		if err != nil {
			return err
		}
		return do(s, held)
	})
}

// printer returns a function that prints the result of a call which succeeded.
func printer(call *tool.Call) func(any, error) error {
	return func(line any, err error) error {
		if err != nil {
			return err
		}
		return call.Emit(line)
	}
}

var (
	waitFlag  = &cli.BoolFlag{Name: "wait", Usage: "wait while another process holds the lease, instead of exiting 75"}
	leaseFlag = &cli.DurationFlag{Name: "lease", Value: catalog.DefaultTerms().Lease, Usage: "hold a chunk for `TIME` after each heartbeat, 1s to 168h"}

	evaluatorFlag = &cli.StringFlag{Name: "evaluator", Usage: "declare the evaluator's identity as `NAME`; a run takes the results of only one"}

	recoveriesFlag = &cli.IntFlag{
		Name: "max-recoveries", Value: catalog.DefaultTerms().MaxRecoveries,
		Usage: "give a chunk up when it fails again after `N` recoveries",
	}
)

// recoveryTerms reads --max-recoveries.
func recoveryTerms(call *tool.Call) (catalog.Terms, error) {
	terms := catalog.DefaultTerms()
	terms.MaxRecoveries = call.Int("max-recoveries")
	if terms.MaxRecoveries < 0 || terms.MaxRecoveries > 1e6 {
		return terms, fault.Usage.Errorf("--max-recoveries must be from 0 to 1000000")
	}
	return terms, nil
}

// termsOf reads --max-recoveries and --lease.
func termsOf(call *tool.Call) (catalog.Terms, error) {
	terms, err := recoveryTerms(call)
	if err != nil {
		return terms, err
	}
	if call.IsSet("lease") {
		terms.Lease = call.Duration("lease")
	}
	if terms.Lease < time.Second || terms.Lease > 168*time.Hour {
		return terms, fault.Usage.Errorf("--lease must be from 1s to 168h")
	}
	return terms, nil
}
