package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"bobr/lib/cases/run/report"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

// formats are what a verb's --format accepts besides json and table.
type formats []string

func (f formats) String() string {
	return "json, table, " + strings.Join(f[:len(f)-1], ", ") + " or " + f[len(f)-1]
}

func (f formats) flag() cli.Flag {
	return &cli.StringFlag{Name: "format", Value: "json", Usage: "`FORMAT`: " + f.String()}
}

// chosen returns the format that --format or --table asks for.
func (f formats) chosen(call *tool.Call) (string, error) {
	switch format := call.String("format"); {
	case format != "json" && format != "table" && !slices.Contains(f, format):
		return "", fault.Usage.Errorf("--format must be %v", f)
	case format != "json" && call.IsSet("field"):
		return "", fault.Usage.Errorf("--field needs --format json")
	case format == "json" && call.Bool("table"):
		return "table", nil
	default:
		return format, nil
	}
}

// The flags that report and compare share.
var (
	byFlag = &cli.StringSliceFlag{
		Name: "by", Usage: "add figures for each value of `FIELD`: tag, group, a column or a JSON Pointer",
	}
	clusterFlag = &cli.StringFlag{
		Name: "cluster", Usage: "take cases with the same `FIELD` to be related, such as questions on one passage",
	}
	maxCasesFlag = &cli.IntFlag{
		Name: "max-cases", Value: report.DefaultMaxCases, Usage: "list at most `N` cases in an HTML page, the worst first",
	}
)

func breakdownOf(call *tool.Call) (report.Breakdown, error) {
	b := report.Breakdown{By: call.StringSlice("by"), Cluster: call.String("cluster")}
	switch {
	case slices.Contains(b.By, "") || call.IsSet("cluster") && b.Cluster == "":
		return b, fault.Usage.Errorf("--by and --cluster need the name of a field")
	case call.Int("max-cases") < 1:
		return b, fault.Usage.Errorf("--max-cases must be at least 1")
	}
	return b, nil
}
