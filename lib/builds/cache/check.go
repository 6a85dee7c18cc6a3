package cache

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"

	"bobr/lib/builds/object"
	"bobr/lib/builds/trace"
	"bobr/lib/fault"
)

// summary has a digest of each output of a result, by its path or the name of its stream.
type summary map[string]string

// digester is a writer for readResult that adds an output to a summary.
type digester struct {
	hash.Hash
	done func(digest []byte)
}

func (d digester) Close() error {
	d.done(d.Sum(nil))
	return nil
}

func (j *job) summarizer(s summary) func(*output) (io.WriteCloser, error) {
	return func(o *output) (io.WriteCloser, error) {
		name := j.place.local(o.path)
		if !o.hasPath() {
			name = map[action]string{printStdout: "stdout", printStderr: "stderr", seekStdin: "stdin"}[o.action]
		}
		if !o.hasPath() && o.action != seekStdin && trace.SameFile(j.cmd.Stdout, j.cmd.Stderr) {
			name = "stdout"
		}
		return digester{sha256.New(), func(digest []byte) {
			s[name] = fmt.Sprintf("%x %t %t", digest, o.mode.bits&0o111 != 0, o.action == remove)
		}}, nil
	}
}

func (j *job) summarizeStored(hash object.Hash) (summary, error) {
	stored := summary{}
	_, err := j.readResult(hash, j.summarizer(stored))
	return stored, err
}

func (j *job) storedOutputs(hash object.Hash) ([]output, error) {
	return j.readResult(hash, func(*output) (io.WriteCloser, error) { return nil, nil })
}

// check runs the command although there is a result, and compares the two.
func (j *job) check(found candidate, stored summary) (Outcome, error) {
	r, err := j.execute()
	if errors.Is(err, fault.Unsupported) {
		return j.decline(&trace.Obstacle{Reason: NoTracing, Detail: err.Error()}), nil
	} else if err != nil {
		return Outcome{}, err
	}
	if r.obstacle == nil {
		r.describeOutputs()
	}
	fresh := summary{}
	for i := 0; i < len(r.outputs) && r.obstacle == nil; i++ {
		content := r.outputs[i].open()
		digest, _ := j.summarizer(fresh)(&r.outputs[i])
		_, err := io.Copy(digest, content)
		if err := errors.Join(err, content.Close(), digest.Close()); err != nil {
			r.refuse(trace.Unreadable, err.Error())
		}
	}
	outcome := r.outcome()
	outcome.StateKey, outcome.Result, outcome.Checked = found.key, found.result, r.obstacle == nil
	if !outcome.Checked {
		return outcome, nil
	}
	all := maps.Clone(stored)
	maps.Copy(all, fresh)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if stored[name] != fresh[name] {
			outcome.Differs = append(outcome.Differs, name)
		}
	}
	return outcome, nil
}
