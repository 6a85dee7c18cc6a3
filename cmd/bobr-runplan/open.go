package main

import (
	"time"

	"github.com/urfave/cli/v2"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/site"
	"bobr/lib/cases/work"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// each calls do with every operand. It opens the site only at the first, since
// the command before this one in a pipe may be the one that creates the catalog.
func each(call *tool.Call, open opener, fields []string, do func(s *site.Site, operand string) error) error {
	var s *site.Site
	defer func() {
		if s != nil {
			s.Close()
		}
	}()
	return call.EachOperand(func(operand string) (err error) {
		if s == nil {
			if s, err = open(call); err != nil {
				return err
			}
		}
		return do(s, operand)
	}, fields...)
}

type opener func(*tool.Call) (*site.Site, error)

func reading(call *tool.Call) (*site.Site, error) { return site.Open(call, site.Reader) }
func writing(call *tool.Call) (*site.Site, error) { return site.Open(call, site.Writer) }

// catalogOnly is for a verb that touches no object. Its site has no storage.
func catalogOnly(call *tool.Call) (*site.Site, error) {
	c, err := site.OpenCatalog(call, catalog.Existing)
	if err != nil {
		return nil, err
	}
	return &site.Site{Catalog: c}, nil
}

// eachRun calls do with the run that each operand means.
func eachRun(call *tool.Call, open opener, do func(*site.Site, catalog.Run) error) error {
	return each(call, open, []string{"run_id"}, func(s *site.Site, name string) error {
		run, err := s.Catalog.FindRun(call.Ctx, name)
		if err != nil {
			return err
		}
		return do(s, run)
	})
}

// eachLease calls do with the chunk that each operand's token holds.
func eachLease(call *tool.Call, open opener, do func(*site.Site, *work.Held) error) error {
	return each(call, open, []string{"lease_token"}, func(s *site.Site, text string) error {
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

	recoveriesFlag = &cli.IntFlag{
		Name: "max-recoveries", Value: catalog.DefaultTerms().MaxRecoveries,
		Usage: "give a chunk up when it fails again after `N` recoveries",
	}
)

func termsOf(call *tool.Call) (catalog.Terms, error) {
	terms := catalog.DefaultTerms()
	if terms.MaxRecoveries = call.Int("max-recoveries"); terms.MaxRecoveries < 0 || terms.MaxRecoveries > 1e6 {
		return terms, fault.Usage.Errorf("--max-recoveries must be from 0 to 1000000")
	}
	if call.IsSet("lease") {
		terms.Lease = call.Duration("lease")
	}
	if terms.Lease < time.Second || terms.Lease > 168*time.Hour {
		return terms, fault.Usage.Errorf("--lease must be from 1s to 168h")
	}
	return terms, nil
}
