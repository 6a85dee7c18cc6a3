package site

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/deletion"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

// DeleteFlags are those of a delete verb, after its own; olderThan describes its --older-than.
func DeleteFlags(olderThan string, own ...cli.Flag) []cli.Flag {
	return Flags(append(own,
		&cli.StringFlag{Name: "older-than", Usage: olderThan},
		&cli.BoolFlag{Name: "dry-run", Usage: "print what would be deleted, and change nothing"},
		&cli.BoolFlag{Name: "yes", Usage: "do not ask; required without a terminal"},
		&cli.BoolFlag{Name: "wait", Usage: "wait for a quarantine or another process's lease, instead of exiting 75"},
	)...)
}

// Selector says what the operands and the --older-than of a delete verb mean.
type Selector struct {
	Fields  []string // that name an operand in a line that another command printed
	Operand func(s *deletion.Selection, operand string) error
	Older   func(s *deletion.Selection, age time.Duration) error
}

// deleted is a line of a delete verb.
type deleted struct {
	catalog.Deletion
	Deleted bool `json:"deleted"`
}

// Delete is a verb that has DeleteFlags.
func Delete(call *tool.Call, selector Selector) error {
	choose, err := selector.read(call)
	if err != nil {
		return err
	}
	s, err := Writing(call)
	if err != nil {
		return err
	}
	defer s.Close()
	selection, err := deletion.Select(call.Ctx, s.Catalog)
	if err != nil {
		return err
	}
	if err := choose(selection); err != nil {
		return err
	}
	all := selection.All()
	if call.Bool("dry-run") || len(all) == 0 {
		return emitDeletions(call, all, false, nil)
	}
	if err := confirmDeletions(call, all); err != nil {
		return err
	}
	deleter, err := s.deleter(call)
	if err != nil {
		return err
	}
	finished, err := deleter.Delete(call.Ctx, selection)
	for _, d := range finished {
		if len(d.Related) > 0 {
			observe.Warnf(call.Ctx, "%s %s: %s", d.Kind, d.ID, describeRelated(d))
		}
	}
	return emitDeletions(call, finished, true, err)
}

// read takes in all the operands, since they are shown and deleted together.
func (selector Selector) read(call *tool.Call) (choose func(*deletion.Selection) error, err error) {
	if call.IsSet("older-than") {
		if len(call.Args) > 0 {
			return nil, fault.Usage.Errorf("--older-than takes no names or ids")
		}
		age, err := tool.ParseAge("older-than", call.String("older-than"))
		return func(s *deletion.Selection) error { return selector.Older(s, age) }, err
	}
	operands, err := call.Operands(selector.Fields...)
	return func(s *deletion.Selection) error {
		for _, operand := range operands {
			if operand == "" {
				return fault.Usage.Errorf("a name or id is empty")
			}
			if err := selector.Operand(s, operand); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (s *Site) deleter(call *tool.Call) (deletion.Deleter, error) {
	home, err := tool.Home()
	return deletion.Deleter{Catalog: s.Catalog, Storage: s.Storage, Home: home, Wait: call.Bool("wait")}, err
}

// FinishDeletions is the part of cleanup --all that finishes what delete verbs began.
func (s *Site) FinishDeletions(call *tool.Call) error {
	deleter, err := s.deleter(call)
	if err != nil {
		return err
	}
	finished, err := deleter.FinishDue(call.Ctx)
	return emitDeletions(call, finished, true, err)
}

// emitDeletions prints a line for each, and then returns outcome.
func emitDeletions(call *tool.Call, all []catalog.Deletion, done bool, outcome error) error {
	for _, d := range all {
		if err := call.Emit(deleted{d, done}); err != nil {
			return err
		}
	}
	return outcome
}

func confirmDeletions(call *tool.Call, all []catalog.Deletion) error {
	if call.Bool("yes") {
		return nil
	}
	for _, d := range all {
		line := fmt.Sprintf("%s %s", d.Kind, d.ID)
		if d.Name != nil {
			line += fmt.Sprintf(" %q", *d.Name)
		}
		line += fmt.Sprintf(": %d cases, %d objects, created %v", d.CaseCount, d.Objects, d.CreatedAt)
		if d.CreatedBy != nil {
			line += fmt.Sprintf(" by %q", *d.CreatedBy)
		}
		if len(d.Related) > 0 {
			line += "\n  " + describeRelated(d)
		}
		fmt.Fprintln(call.Stderr(), tool.Printable(line, "\n"))
	}
	return call.Confirm("Delete the above for good?")
}

func describeRelated(d catalog.Deletion) string {
	ids := make([]string, len(d.Related))
	for i, id := range d.Related {
		ids[i] = id.String()
	}
	if d.Kind == catalog.OfRun {
		return "copies of its results stay in the runs " + strings.Join(ids, ", ")
	}
	return "other versions or copies stay: " + strings.Join(ids, ", ")
}
