package catalog

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"bobr/lib/fault"
)

// IsServer reports whether a catalog's location is a PostgreSQL URL, and not a file.
func IsServer(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// parsePostgresURL reads a URL as libpq does. No error quotes any of it.
func parsePostgresURL(location string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(normalizeQuery(location))
	if err != nil || strayAt(location) {
		// The parser's message quotes the URL, and cannot hide a password that it failed to find.
		return nil, fault.Invalid.Errorf("the catalog's postgres:// URL is malformed, or names a file that cannot be read").
			WithHint("write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, with @ / ? # %% and spaces in a password percent-encoded")
	}
	return config, applyClientSettings(&config.Config)
}

// normalizeQuery escapes each "=" inside a value, as in options=-csearch_path=NAME,
// and lets hostaddr stand in for a host that is left out.
func normalizeQuery(location string) string {
	address, query, found := strings.Cut(location, "?")
	if !found {
		return location
	}
	_, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	host := authority[strings.LastIndex(authority, "@")+1:]
	var pairs []string
	for pair := range strings.SplitSeq(query, "&") {
		key, value, ok := strings.Cut(pair, "=")
		if ok {
			pair = key + "=" + strings.ReplaceAll(value, "=", "%3D")
		}
		pairs = append(pairs, pair)
		if key == "hostaddr" && (host == "" || host[0] == ':') {
			pairs = slices.Insert(pairs, 0, "host="+value) // a host later in the query wins
		}
	}
	return address + "?" + strings.Join(pairs, "&")
}

// strayAt reports an "@" that an unescaped password put outside the user part
// of the URL. Pieces of that password would be printed as host or database.
func strayAt(location string) bool {
	_, rest, _ := strings.Cut(location, "://")
	address, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(address, "/")
	firstKey, _, _ := strings.Cut(query, "=")
	return strings.Count(authority, "@") > 1 || strings.Contains(path+firstKey, "@")
}

// clientSettings are a URL's parameters that pgx would send to the server, which refuses libpq's own.
type clientSettings map[string]string

func (s clientSettings) take(name string) string {
	defer delete(s, name)
	return s[name]
}

func applyClientSettings(config *pgconn.Config) error {
	settings := clientSettings(config.RuntimeParams)
	// These change nothing here: every operation has a deadline, and hosts are tried in order.
	for _, name := range []string{"fallback_application_name", "gssdelegation", "gsslib", "load_balance_hosts", "sslcompression", "tcp_user_timeout"} {
		settings.take(name)
	}
	// These are checks that must not be skipped in silence.
	for _, name := range []string{"requirepeer", "sslcrl", "sslcrldir"} {
		if settings.take(name) != "" {
			return fault.Unsupported.Errorf("the catalog's URL sets %s, which bobr cannot check", name).WithHint("leave it out")
		}
	}
	if mode := settings.take("gssencmode"); mode != "" && mode != "disable" && mode != "prefer" {
		return fault.Unsupported.Errorf("the catalog's URL requires GSSAPI encryption, which bobr lacks").
			WithHint("use gssencmode=disable with sslmode=verify-full")
	}
	return cmp.Or(settings.applyKeepAlive(config), settings.applyAddresses(config), settings.applyTLSVersions(config))
}

func (s clientSettings) applyKeepAlive(config *pgconn.Config) error {
	values := map[string]int{"keepalives": 1, "keepalives_idle": 0, "keepalives_interval": 0, "keepalives_count": 0}
	for name, preset := range values {
		value, err := strconv.Atoi(cmp.Or(s.take(name), strconv.Itoa(preset)))
		if err != nil || value < 0 {
			return fault.Invalid.Errorf("%s in the catalog's URL must be a whole number", name)
		}
		values[name] = value
	}
	dialer := &net.Dialer{Timeout: config.ConnectTimeout, KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable:   values["keepalives"] != 0,
		Idle:     time.Duration(values["keepalives_idle"]) * time.Second,
		Interval: time.Duration(values["keepalives_interval"]) * time.Second,
		Count:    values["keepalives_count"],
	}}
	config.DialFunc = dialer.DialContext
	return nil
}

// candidates lists each host with each TLS setting that is tried for it, in order.
func candidates(config *pgconn.Config) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}}, config.Fallbacks...)
}

// applyAddresses connects to hostaddr, while the host's name still serves for TLS and the password file.
func (s clientSettings) applyAddresses(config *pgconn.Config) error {
	list := s.take("hostaddr")
	if list == "" {
		return nil
	}
	hosts := slices.CompactFunc(candidates(config), func(a, b *pgconn.FallbackConfig) bool { return a.Host == b.Host && a.Port == b.Port })
	addresses := strings.Split(list, ",")
	if len(addresses) != len(hosts) || slices.ContainsFunc(addresses, func(address string) bool { return net.ParseIP(address) == nil }) {
		return fault.Invalid.Errorf("hostaddr in the catalog's URL must hold one IP address for each host")
	}
	config.LookupFunc = func(_ context.Context, name string) (found []string, _ error) {
		for i, host := range hosts {
			if host.Host == name {
				found = append(found, addresses[i])
			}
		}
		return found, nil
	}
	return nil
}

func (s clientSettings) applyTLSVersions(config *pgconn.Config) error {
	versions := map[string]uint16{"": 0, "TLSv1": tls.VersionTLS10, "TLSv1.1": tls.VersionTLS11, "TLSv1.2": tls.VersionTLS12, "TLSv1.3": tls.VersionTLS13}
	lowest, knownLowest := versions[s.take("ssl_min_protocol_version")]
	highest, knownHighest := versions[s.take("ssl_max_protocol_version")]
	if !knownLowest || !knownHighest {
		return fault.Invalid.Errorf("a TLS version in the catalog's URL must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")
	}
	for _, candidate := range candidates(config) {
		if candidate.TLSConfig != nil {
			candidate.TLSConfig.MinVersion, candidate.TLSConfig.MaxVersion = lowest, highest
		}
	}
	return nil
}
