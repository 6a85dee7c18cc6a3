package network

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"
)

func dialer(timeout time.Duration) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return earlyAnswers{conn}, nil
	}
}

// earlyAnswers leaves it to Read to report that the peer hung up. A server may
// refuse an upload and close without reading it, and net/http would drop that
// answer, a 412 or a 403, for the failed write.
type earlyAnswers struct{ net.Conn }

func (c earlyAnswers) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		return len(p), nil
	}
	return n, err
}
