package catalog_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"bobr/lib/cases/catalog"
	"bobr/lib/fault"
	"bobr/lib/testkit"
)

// wantOpen opens a catalog. The error must be of that kind ("" for none) and hold words.
func wantOpen(t *testing.T, location string, kind fault.Kind, words string) {
	t.Helper()
	c, err := catalog.Open(t.Context(), location, catalog.Create)
	if err == nil {
		_, err = c.AliasInUse(t.Context(), "any")
		_ = c.Close()
	}
	if (err == nil) != (kind == "") || err != nil && (fault.KindOf(err) != kind || !strings.Contains(err.Error()+fault.HintOf(err), words)) {
		t.Errorf("%s: got %v (%s), want %q with %q", location, err, fault.KindOf(err), kind, words)
	}
}

func TestURLTakesTheParametersOfLibpq(t *testing.T) {
	location := testkit.Postgres(t)
	address, _ := url.Parse(location)
	for _, accepted := range []string{
		strings.ReplaceAll(location, "%3D", "="),
		location + "&keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3&tcp_user_timeout=9000",
		location + "&keepalives=0&gssencmode=disable&sslcompression=0&fallback_application_name=x&ssl_min_protocol_version=TLSv1.2",
		location + "&gssencmode=prefer&connect_timeout=30&target_session_attrs=read-write",
		strings.Replace(location, address.Hostname(), "never-looked-up.invalid", 1) + "&hostaddr=" + address.Hostname(),
		strings.Replace(location, address.Hostname(), "", 1) + "&hostaddr=" + address.Hostname(),
	} {
		wantOpen(t, accepted, "", "")
	}
	wantOpen(t, location+"&gssencmode=require", fault.Unsupported, "GSSAPI")
	wantOpen(t, location+"&sslcrl=revoked.pem", fault.Unsupported, "sslcrl")
	wantOpen(t, location+"&hostaddr=localhost", fault.Invalid, "hostaddr")
	wantOpen(t, location+"&keepalives_idle=soon", fault.Invalid, "keepalives_idle")
	wantOpen(t, location+"&no_such_setting=1", fault.Invalid, "no_such_setting")
}

// answerTLS returns the address of a server that gives that answer to a request for TLS, and then shakes hands.
func answerTLS(t *testing.T, answer string) net.Addr {
	web := httptest.NewTLSServer(nil) // for its certificate, which nobody trusts
	web.Close()
	return serveEach(t, func(conn net.Conn) {
		_, _ = io.CopyN(io.Discard, conn, 8)
		_, _ = io.WriteString(conn, answer)
		_ = tls.Server(conn, web.TLS).Handshake()
	})
}

func TestTLSThatCannotSucceedIsNotTemporary(t *testing.T) {
	const pattern = "postgres://u@%v/db?sslmode=%s"
	untrusted, plain, down := answerTLS(t, "S"), answerTLS(t, "N"), hangUp(t)
	for _, mode := range []string{"verify-full", "verify-ca"} {
		wantOpen(t, fmt.Sprintf(pattern, untrusted, mode), fault.Failed, "TLS")
		wantOpen(t, fmt.Sprintf(pattern, down, mode), fault.Transient, "")
	}
	wantOpen(t, fmt.Sprintf(pattern, plain, "require"), fault.Failed, "TLS")
	wantOpen(t, fmt.Sprintf(pattern, plain, "prefer"), fault.Transient, "")
	wantOpen(t, fmt.Sprintf(pattern, fmt.Sprint(untrusted, ",", down), "verify-full"), fault.Transient, "")
}

func TestPoolerKeepsNothingOfOursAndItsRefusalsAreFinal(t *testing.T) {
	pooled, _ := testkit.Pooled(t)
	wantOpen(t, pooled, "", "")
	wantOpen(t, pooled, "", "")
	db, err := sql.Open("pgx", pooled+"&default_query_exec_mode=exec")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var timeout string
	var statements int
	err = db.QueryRow(`SELECT current_setting('idle_in_transaction_session_timeout'), (SELECT count(*) FROM pg_prepared_statements)`).Scan(&timeout, &statements)
	if err != nil || timeout != "0" || statements != 0 {
		t.Errorf("the next client has the timeout %s and %d statements: %v", timeout, statements, err)
	}

	wantOpen(t, strings.Replace(pooled, "postgres@", "stranger@", 1), fault.Unauthorized, "")
	wantOpen(t, pooled+"&no_such_setting=1", fault.Invalid, "pooler")
}

// PgBouncer 1.18 dies if the client of a cancel request goes away before the answer.
func TestAbandonedStatementSendsNoCancelRequest(t *testing.T) {
	const cancelCode = 80877102
	location := testkit.Postgres(t)
	address, _ := url.Parse(location)
	cancelled := make(chan bool, 8) // true for a cancel request, false when a session ends
	relay := serveEach(t, func(conn net.Conn) {
		client := bufio.NewReader(conn)
		if head, err := client.Peek(8); err == nil && binary.BigEndian.Uint32(head[4:]) == cancelCode {
			cancelled <- true
			return
		}
		if server, err := net.Dial("tcp", address.Host); err == nil {
			defer server.Close()
			go func() { _, _ = io.Copy(server, client) }()
			_, _ = io.Copy(conn, server)
		}
		cancelled <- false
	})
	c, err := catalog.Open(t.Context(), strings.Replace(location, address.Host, relay.String(), 1), catalog.Create)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	db, err := sql.Open("pgx", location)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`BEGIN; LOCK TABLE dataset_uploads`); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := c.AliasInUse(ctx, "any"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the statement did not wait for the lock: %v", err)
	}
	_ = db.Close() // frees the lock, so the session can end; a cancel request would come before that
	if <-cancelled {
		t.Error("a cancel request was sent")
	}
}
