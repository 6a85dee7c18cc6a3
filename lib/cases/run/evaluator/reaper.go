package evaluator

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// reaperScript keeps a list of process groups, and kills them when its input ends.
const reaperScript = `trap '' HUP INT TERM
groups=' '
while read -r change group; do
	case $change in
	+) groups="$groups$group " ;;
	*) groups="${groups%%" $group "*} ${groups#*" $group "}" ;;
	esac
done
for group in $groups; do kill -s KILL -- "-$group"; done`

// reaper ends the commands of a worker that was killed. It is a shell that reads a pipe from the
// worker, since the kernel's own signal for a parent's death reaches no further than its child.
// Without a shell, commands end only when they next use their input or output.
type reaper struct {
	once  sync.Once
	shell *exec.Cmd
	input io.WriteCloser // nil if the shell did not start
}

func (r *reaper) start() {
	r.once.Do(func() {
		r.shell = exec.Command("/bin/sh", "-c", reaperScript, "bobr-reaper")
		r.shell.Env = []string{}
		r.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that it outlives the worker's own group
		if input, err := r.shell.StdinPipe(); err == nil && r.shell.Start() == nil {
			r.input = input
		}
	})
}

func (r *reaper) watch(group int)  { r.send('+', group) }
func (r *reaper) forget(group int) { r.send('-', group) }

func (r *reaper) send(change byte, group int) {
	if r.input != nil {
		_, _ = fmt.Fprintf(r.input, "%c %d\n", change, group) // the work goes on without a reaper
	}
}

func (r *reaper) close() {
	if r.input != nil {
		_ = r.input.Close()
		_ = r.shell.Wait()
	}
}
