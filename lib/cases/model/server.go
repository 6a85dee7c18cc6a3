package model

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"
	"unicode"

	"bobr/lib/cases/filter"
	"bobr/lib/fault"
)

const openAIURL = "https://api.openai.com/v1"

// ErrNoServer is returned when neither a base URL nor a key is given, so that nothing is sent by accident.
var ErrNoServer = fault.Usage.Errorf("no server is set, so nothing was sent").
	WithHint("set OPENAI_API_KEY for OpenAI, or --base-url or OPENAI_BASE_URL for any compatible server")

// Server is where calls go.
type Server struct {
	base *url.URL
	key  string
}

// NewServer checks a base URL and a key, of which either may be "". It connects to nothing.
func NewServer(baseURL, key string) (*Server, error) {
	baseURL, key = strings.TrimSpace(baseURL), strings.TrimSpace(key)
	if baseURL == "" && key == "" {
		return nil, ErrNoServer
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fault.Invalid.Errorf("OPENAI_API_KEY holds a space, a line break or a character outside ASCII").WithHint("copy the key again")
	}
	// These errors do not quote the URL, which may hold a secret.
	base, err := url.Parse(cmp.Or(baseURL, openAIURL))
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, fault.Invalid.Errorf("the base URL is not an http or https URL").WithHint("it looks like http://localhost:8000/v1")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, fault.Invalid.Errorf("the base URL cannot have a user, a password or a query").WithHint("a key goes in OPENAI_API_KEY")
	case base.Scheme == "http" && key != "" && !isLoopback(base.Hostname()):
		return nil, fault.Invalid.Errorf("the API key would go unencrypted to %s", base.Host).
			WithHint("use https, or unset OPENAI_API_KEY if that server needs no key")
	}
	return &Server{base: base, key: key}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

const completionsPath = "chat/completions"

// URL returns the address to which requests are posted.
func (s *Server) URL() string { return s.redact(s.base.JoinPath(completionsPath).String()) }

const keyMask = "[API key]"

// redact removes the key from a reply, in which a server may have echoed it. Local servers take any key, and
// a stand-in such as "x" or "ollama" is left alone: it is no secret, and removing it would change answers.
func (s *Server) redact(text string) string {
	word := !strings.ContainsFunc(s.key, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(s.key) < 8 || word && len(s.key) < 12 {
		return text
	}
	return strings.ReplaceAll(text, s.key, keyMask)
}

const maxQuoteBytes = 600

// quote makes what a server said fit for a message: one short line of valid text. No score depends on
// it, so the key is removed unless it is so short that it would be found in any word.
func (s *Server) quote(text string) string {
	if len(s.key) >= 4 {
		text = strings.ReplaceAll(text, s.key, keyMask)
	}
	return filter.Cut(strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " "), maxQuoteBytes)
}
