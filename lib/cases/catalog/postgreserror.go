package catalog

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"bobr/lib/fault"
)

const (
	hintDatabaseUp = "check that the database is up, then run the same command again"
	hintPrivileges = "check the user and password of --catalog, and that user's privileges"
	hintCreate     = "create the database and its schema first; the tables are made on first use"
	hintTLS        = "check sslmode and sslrootcert in the catalog's URL, and that the server's certificate names its host"
)

func (*server) isMissingTable(err error) bool {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	return ok && cause.Code == "42P01"
}

func (*server) classify(err error) *fault.Error {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		// pgx gives a line to each address that it tried.
		text := strings.Join(strings.Fields(err.Error()), " ")
		if everyAttempt(err, isTLSRefusal) {
			return fault.Failed.Errorf("no TLS connection can be made: %s", text).WithHint(hintTLS)
		}
		return fault.Transient.Errorf("%s", text).WithHint(hintDatabaseUp)
	}
	switch class := cause.Code[:min(2, len(cause.Code))]; {
	case class == "28", cause.Code == "42501", cause.Code == "25006":
		return fault.Unauthorized.Errorf("%w", cause).WithHint(hintPrivileges)
	case class == "3D", class == "3F":
		return fault.Invalid.Errorf("%w", cause).WithHint(hintCreate)
	case cause.Code == "08P01":
		return classifyPooler(cause)
	case class == "08", class == "40", class == "53", class == "57", cause.Code == "25P03", cause.Code == "55P03":
		return fault.Transient.Errorf("%w", cause).WithHint(hintDatabaseUp)
	case has[*pgconn.ConnectError](err) && (class == "42" || class == "22"):
		return fault.Invalid.Errorf("%w", cause).WithHint("correct the parameters of the catalog's URL")
	}
	return fault.Failed.Errorf("%w", cause)
}

// classifyPooler reads the message, since PgBouncer has one code for all its errors.
func classifyPooler(cause *pgconn.PgError) *fault.Error {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(cause.Message, phrase) })
	}
	switch {
	case says("authentication failed", "no such user", "login rejected"):
		return fault.Unauthorized.Errorf("%w", cause).WithHint(hintPrivileges)
	case says("no such database", "does not exist"):
		return fault.Invalid.Errorf("%w", cause).WithHint(hintCreate)
	case says("unsupported startup parameter"):
		return fault.Invalid.Errorf("%w", cause).
			WithHint("the pooler refuses that parameter of the URL; choose a schema with ALTER ROLE USER SET search_path = NAME instead")
	case says("SSL required"):
		return fault.Failed.Errorf("the server requires TLS: %w", cause).WithHint(hintTLS)
	}
	return fault.Transient.Errorf("%w", cause).WithHint(hintDatabaseUp)
}

// everyAttempt reports whether err is a failure to connect, and each address and mode that was tried failed so.
func everyAttempt(err error, failedSo func(error) bool) bool {
	connect, ok := errors.AsType[*pgconn.ConnectError](err)
	if !ok {
		return false
	}
	attempts, ok := connect.Unwrap().(interface{ Unwrap() []error })
	return ok && !slices.ContainsFunc(attempts.Unwrap(), func(attempt error) bool { return !failedSo(attempt) })
}

// isTLSRefusal tells a handshake that will always fail from one that was cut off.
func isTLSRefusal(err error) bool {
	op, _ := errors.AsType[*net.OpError](err)
	return op != nil && op.Op == "remote error" || // an alert of the server's
		has[*tls.CertificateVerificationError](err) || has[tls.RecordHeaderError](err) ||
		has[x509.UnknownAuthorityError](err) || has[x509.CertificateInvalidError](err) || // sslmode=verify-ca
		strings.Contains(err.Error(), "server refused TLS connection") // pgx has no type for it
}

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
