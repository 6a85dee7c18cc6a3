package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"bobr/lib/builds/builder"
	"bobr/lib/builds/builder/helper"
)

const initRole = "bobr-sandbox-init"

// Pool keeps the inits that are between builds. The zero value is ready; Close it after the last build.
type Pool struct {
	mu   sync.Mutex
	idle []*initProcess

	verified sync.Map // a func() error for the path of each input
}

type initProcess struct {
	*helper.Process
	stderr bytes.Buffer // empty unless it crashed
}

// verify looks at each input once, however many builds share it.
func (p *Pool) verify(ctx context.Context, inputs []builder.Input) error {
	for _, in := range inputs {
		once, _ := p.verified.LoadOrStore(in.Path, sync.OnceValue(func() error { return in.Verify(ctx) }))
		if err := once.(func() error)(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) run(ctx context.Context, req *request) (*reply, error) {
	process, err := p.take()
	if err != nil {
		return nil, err
	}
	var rep reply
	if err := process.Call(ctx, req, &rep); err != nil {
		return nil, fmt.Errorf("%w%s", err, bytes.TrimRight(append([]byte{'\n'}, process.stderr.Bytes()...), "\n"))
	}
	if rep.Refusal != "" {
		_ = process.Close() // the refusal is the error
		return nil, refused(rep.Refusal)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, process)
	return &rep, nil
}

func (p *Pool) take() (*initProcess, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		process := p.idle[last]
		p.idle = p.idle[:last]
		return process, nil
	}
	p.mu.Unlock()
	return startInit()
}

// Close ends the idle inits.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var closing sync.WaitGroup
	for _, process := range p.idle {
		closing.Go(func() { _ = process.Close() }) // its builds are done, however it ends
	}
	closing.Wait()
	p.idle = nil
}
