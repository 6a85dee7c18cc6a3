// Package gocache is a GOCACHEPROG: it keeps the go command's build and test cache among the
// command cache's entries, and so shares it through the same providers.
package gocache

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"bobr/lib/builds/cache"
	"bobr/lib/fdlimit"
)

// maxUnderWay bounds the requests that are being answered. The go command has about one for each processor.
const maxUnderWay = 256

// action is Go's key for an entry.
type action [32]byte

// Serve answers the go command until that closes the cache or its end of in. What goes wrong
// with the store is a miss and a warning, so an error means that the protocol was broken.
func Serve(ctx context.Context, c *cache.Cache, in io.Reader, out io.Writer) error {
	s := &server{out: json.NewEncoder(out), requests: newRequests(in)}
	s.underWay.SetLimit(fdlimit.Tasks(maxUnderWay, 3))
	s.respond(response{KnownCommands: []string{"get", "put", "close"}})
	s.session = openSession(ctx, c)
	closing, err := s.answerAll(ctx)
	_ = s.underWay.Wait()
	s.session.close()
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	s.respond(response{ID: closing.ID})
	return nil
}

type server struct {
	requests *requests
	session  *session
	underWay errgroup.Group

	mu  sync.Mutex
	out *json.Encoder
}

// answerAll returns the request to close, or an error.
func (s *server) answerAll(ctx context.Context) (request, error) {
	for {
		q, err := s.requests.next()
		switch {
		case err != nil, q.Command == "close":
			return q, err
		case q.Command != "get" && q.Command != "put":
			err = s.refuse(q, "unknown command")
		case len(q.ActionID) != len(action{}):
			err = s.refuse(q, "ActionID does not have 32 bytes")
		case q.Command == "put":
			err = s.put(ctx, q)
		default:
			s.get(ctx, q)
		}
		if err != nil {
			return q, err
		}
	}
}

func (s *server) refuse(q request, reason string) error {
	s.respond(response{ID: q.ID, Err: reason})
	return s.requests.copyBody(io.Discard, q.BodySize)
}

// get answers at once what needs no reading, which is nearly all of a warm build.
func (s *server) get(ctx context.Context, q request) {
	if r, found := s.session.getVerified(action(q.ActionID)); found {
		r.ID = q.ID
		s.respond(r)
		return
	}
	s.respondLater(q, func() response { return s.session.get(ctx, action(q.ActionID)) })
}

func (s *server) put(ctx context.Context, q request) error {
	body := newBody()
	if err := s.requests.copyBody(body, q.BodySize); err != nil {
		body.discard()
		return err
	}
	s.respondLater(q, func() response { return s.session.put(ctx, action(q.ActionID), body) })
	return nil
}

func (s *server) respondLater(q request, work func() response) {
	s.underWay.Go(func() error {
		r := work()
		r.ID = q.ID
		s.respond(r)
		return nil
	})
}

func (s *server) respond(r response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.out.Encode(r) // if the go command is gone, its requests end too
}
