package relay

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

// A connection carries one question and its answer, which are the arguments and results of cache.Remote.Fetch.
type (
	question struct {
		Area store.Area
		Key  object.Digest
		From int
	}
	answer struct {
		Hashes   []object.Hash
		Next     int
		Warnings []string // each goes to one step only
	}
)

// ServerProgram is installed beside the programs that use a Client, and ServerVerb is its verb for them.
const (
	ServerProgram = "bobr-import"
	ServerVerb    = "serve-cache"
)

// Client is a cache.Remote that asks the server of its build. It does nothing until
// the first question, and is safe for concurrent use.
type Client struct {
	Store     string // absolute
	Providers string // the providers file
	Warn      func(build Build, message string)

	once    sync.Once
	build   Build
	address unix.SockaddrUnix
	failed  atomic.Bool
}

// Fetch implements cache.Remote.
func (c *Client) Fetch(ctx context.Context, area store.Area, key [32]byte, from int) (hashes []object.Hash, next int) {
	if c.failed.Load() {
		return nil, 0
	}
	c.once.Do(c.locate)
	got, err := c.ask(ctx, question{area, key, from})
	if err != nil && !c.failed.Swap(true) && ctx.Err() == nil {
		c.Warn(c.build, "going on without providers: "+err.Error())
	}
	for _, warning := range got.Warnings {
		c.Warn(c.build, warning)
	}
	return got.Hashes, got.Next
}

// locate names the socket. It is an abstract one, which leaves no file and goes with its last holder.
func (c *Client) locate() {
	c.build = CurrentBuild()
	c.Providers, _ = filepath.Abs(c.Providers)
	c.address.Name = fmt.Sprintf("@bobr-cache-%.16x", sha256.Sum256(fmt.Appendf(nil, "%d %s %q %q", os.Geteuid(), c.build, c.Store, c.Providers)))
}

func (c *Client) ask(ctx context.Context, q question) (got answer, err error) {
	conn, err := c.connect()
	if err != nil {
		return got, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if json.NewEncoder(conn).Encode(q) != nil || json.NewDecoder(conn).Decode(&got) != nil {
		return answer{}, fmt.Errorf("%s %s ended without an answer", ServerProgram, ServerVerb)
	}
	return got, nil
}

func (c *Client) connect() (*os.File, error) {
	const tries, pause = 1000, 5 * time.Millisecond
	for range tries {
		conn, err := c.dial()
		if !errors.Is(err, unix.ECONNREFUSED) {
			return conn, err
		}
		err = c.startServer()
		if errors.Is(err, unix.EADDRINUSE) { // another step is about to listen
			time.Sleep(pause)
		} else if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s %s does not start", ServerProgram, ServerVerb)
}

func (c *Client) dial() (*os.File, error) {
	fd, err := newSocket()
	if err != nil {
		return nil, err
	}
	address := c.address // the call writes to it
	err = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Connect(fd, &address)
	}
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("connect", err), unix.Close(fd))
	}
	return connection(fd)
}

// startServer listens before the server runs, so that no step has to wait for it to be ready.
func (c *Client) startServer() error {
	listener, err := newSocket()
	if err != nil {
		return err
	}
	defer unix.Close(listener) //nolint:errcheck // the server has its own copy
	address := c.address
	if err := unix.Bind(listener, &address); err != nil {
		return os.NewSyscallError("bind", err)
	}
	if err := unix.Listen(listener, unix.SOMAXCONN); err != nil {
		return os.NewSyscallError("listen", err)
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	self, _ := os.Executable()
	program := filepath.Join(filepath.Dir(self), ServerProgram)
	args := []string{program, ServerVerb, "--store", c.Store, "--providers", c.Providers, c.build.String()}
	_, err = syscall.ForkExec(program, args, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{uintptr(listener), null.Fd(), null.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return fmt.Errorf("cannot run %s: %w", program, err)
	}
	return nil
}
