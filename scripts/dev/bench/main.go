// Command bench times bobr's commands beside their peers and at growing sizes,
// as whole processes, and writes the results into docs/performance.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
)

var (
	rowList   = flag.String("rows", "", "comma-separated `ids` of the comparisons to run, or \"all\"")
	scaleList = flag.String("scale", "", "comma-separated `names` of the growth scenarios to run, or \"all\"")
	dataDir   = flag.String("dir", filepath.Join(os.TempDir(), "bobr-bench"), "`directory` for workloads, which are kept, and for scratch")
	runCount  = flag.Int("runs", 0, "timed runs of each command, instead of its usual number")
	write     = flag.Bool("write", false, "write the page even if some rows have not been measured, and say so in them")
	keep      = flag.Bool("keep", false, "leave each scratch directory in place, for profiling")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *rowList == "" && *scaleList == "" && !*write {
		*rowList, *scaleList = "all", strings.Join(pageScenarios, ",")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	failed := run(ctx)
	stop()
	if failed > 0 {
		log.Fatalf("bench: %d could not be measured", failed)
	}
}

func run(ctx context.Context) (failed int) {
	saved := loadResults()
	note := func(name string, err error) {
		if err == nil {
			err = saved.save()
		}
		if err != nil {
			log.Printf("%s: %v", name, err)
			failed++
		}
	}
	for _, c := range comparisons() {
		if chosen(*rowList, c.id) && ctx.Err() == nil {
			result, err := c.measure(ctx)
			if err == nil {
				saved.Rows[c.id] = result
				fmt.Println(strings.Join(c.cells(result), " | "))
			}
			note("row "+c.id, err)
		}
	}
	for _, s := range scenarios() {
		if chosen(*scaleList, s.name) && ctx.Err() == nil {
			result, err := s.measure(ctx)
			if err == nil {
				saved.Scenarios[s.name] = result
				fmt.Println(s.table(result))
			}
			note(s.name, err)
		}
	}
	if *write || saved.complete() {
		note(page, saved.writePage(ctx))
	}
	return failed
}

func chosen(list, name string) bool {
	names := strings.Split(list, ",")
	number := strings.TrimRightFunc(name, unicode.IsLetter) // 19 stands for 19a to 19g
	return list == "all" || slices.Contains(names, name) || number != "" && slices.Contains(names, number)
}
