package work

import (
	"context"
	"errors"
)

// probationChunks is how many chunks a command may fail on, without ever having
// answered a case, before it and not the chunks is taken to be at fault.
const probationChunks = 3

// errBroken ends the dispatch of a worker whose command has failed its probation.
var errBroken = errors.New("the command is broken")

// suspect is a chunk that has used up its tries on a command that is still on
// probation. It stays leased meanwhile, or it would be the next one claimed.
type suspect struct {
	*job
	verdict
}

// review hands an evaluated chunk in, unless it is a suspect. The command's
// first answer shows that it can work, and so the suspects are given up with it.
func (w *worker) review(closing context.Context, j *job, v verdict) {
	var due []suspect
	w.update(func() {
		switch w.proven = w.proven || v.answers > 0; {
		case w.proven:
			w.working += len(w.suspects)
			due, w.suspects = append(w.suspects, suspect{j, v}), nil
		case v.failure != nil:
			j.cases = nil
			w.suspects, w.working = append(w.suspects, suspect{j, v}), w.working-1
		default:
			due = []suspect{{j, v}}
		}
	})
	for _, s := range due {
		w.handIn(closing, s.job, s.verdict)
	}
}

// broken reports whether there are at least that many suspects, and no command at work that could clear them.
func (h *holdings) broken(suspects int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.suspects) >= suspects && h.working == 0
}

// releaseSuspects follows the last runner, and returns the command's last failure.
// Each chunk is charged one recovery, so that a run whose remaining chunks really
// do kill the command still comes to an end if workers keep being started.
func (w *worker) releaseSuspects(closing context.Context) (failure error) {
	w.update(func() { w.working += len(w.suspects) })
	for _, s := range w.suspects {
		failure = s.failure
		w.handIn(closing, s.job, verdict{recoveries: 1})
	}
	return failure
}
