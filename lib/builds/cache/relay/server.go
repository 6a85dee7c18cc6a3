package relay

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/cache"
	"bobr/lib/fdlimit"
	"bobr/lib/observe"
)

const (
	// idleLife ends the server of a build that only waits, as one that watches for changes does. Its next miss starts anew.
	idleLife = 10 * time.Minute
	// maxWarnings keeps a repository that has lost all its content from filling the build's log.
	maxWarnings      = 5
	maxQuestionBytes = 1 << 10
)

// Serve answers the steps of a build on a listening socket, until that build ends. The steps print what open,
// and the Remote that it returns, warn of. It closes what this process inherited, which a build may be waiting on.
func Serve(ctx context.Context, listener int, build Build, open func(context.Context) cache.Remote) error {
	for _, fd := range fdlimit.Inherited() {
		_ = unix.Close(fd)
	}
	s := new(server)
	ctx, cancel := context.WithCancel(observe.With(ctx, s))
	s.remote = open(ctx)
	ended := watch(build.pid)
	idle := time.AfterFunc(idleLife, cancel)
	defer func() {
		idle.Stop()
		cancel()
		s.answering.Wait()
	}()
	for ctx.Err() == nil {
		const tick = 500 // milliseconds, for a cancellation and for kernels that cannot watch a process
		events := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Fd: int32(ended), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, tick); err != nil && !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("poll", err)
		}
		if events[0].Revents == 0 {
			if events[1].Revents != 0 || !build.isRunning() {
				break
			}
			continue
		}
		fd, _, err := unix.Accept(listener)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ECONNABORTED) {
			continue
		} else if err != nil {
			return os.NewSyscallError("accept", err)
		}
		unix.CloseOnExec(fd)
		if conn, err := connection(fd); err == nil {
			idle.Reset(idleLife)
			s.answering.Go(func() { s.answer(ctx, conn) })
		}
	}
	return nil
}

// server is also the observer of its Remote.
type server struct {
	remote    cache.Remote
	answering sync.WaitGroup

	mu       sync.Mutex
	unsent   []string
	warnings int
}

func (s *server) answer(ctx context.Context, conn *os.File) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var q question
	if json.NewDecoder(io.LimitReader(conn, maxQuestionBytes)).Decode(&q) != nil {
		return
	}
	var a answer
	a.Hashes, a.Next = s.remote.Fetch(ctx, q.Area, q.Key, q.From)
	s.mu.Lock()
	a.Warnings, s.unsent = s.unsent, nil
	s.mu.Unlock()
	_ = json.NewEncoder(conn).Encode(a) // the step may have been killed
}

func (s *server) Enabled(level observe.Level) bool { return level == observe.Warn }
func (s *server) Count(string, int64)              {}
func (s *server) Watch(*observe.Task)              {}

func (s *server) Message(_ observe.Level, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings++
	if s.warnings == maxWarnings {
		text += "; further warnings about providers are left out"
	}
	if s.warnings <= maxWarnings {
		s.unsent = append(s.unsent, text)
	}
}
