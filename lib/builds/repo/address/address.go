// Package address parses and normalises the URLs of repositories.
package address

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Parse accepts an absolute URL with one of the schemes and without user info,
// query or fragment, and normalises it as browsers do: lowercase host, no
// default port, no dot segments. Its errors never quote the URL, which may hold a secret.
func Parse(text string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, errors.New("not a valid URL")
	case !slices.Contains(schemes, u.Scheme) || u.Opaque != "":
		return nil, fmt.Errorf("the URL must start with %s://", strings.Join(schemes, ":// or "))
	case u.User != nil:
		return nil, errors.New("the URL must not hold a user name or password")
	case strings.ContainsAny(text, "?#"):
		return nil, errors.New("the URL must not have a query or fragment")
	case u.Scheme == "file" && (u.Path == "" || u.Host != "" && u.Host != "localhost"):
		return nil, errors.New("a file URL needs an absolute path, as in file:///srv/repo/master")
	case u.Scheme != "file" && u.Hostname() == "":
		return nil, errors.New("the URL has no host")
	case strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }):
		return nil, errors.New("the host must be written in ASCII (its xn-- form)")
	}
	if u.Host, err = normalHost(u); err != nil {
		return nil, err
	}
	if u.Path == "" {
		u.Path = "/"
	}
	return u.ResolveReference(u), nil
}

func normalHost(u *url.URL) (string, error) {
	if u.Scheme == "file" {
		return "", nil
	}
	host := strings.ToLower(strings.TrimSuffix(u.Host, ":"+u.Port()))
	if u.Port() == "" {
		return host, nil
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil {
		return "", errors.New("the URL's port is out of range")
	}
	if u.Scheme == "https" && port == 443 || u.Scheme == "http" && port == 80 {
		return host, nil
	}
	return host + ":" + strconv.FormatUint(port, 10), nil
}

// IsURL tells a URL from a path.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// OfPath returns the file URL of a path.
func OfPath(path string) (*url.URL, error) {
	absolute, err := filepath.Abs(path)
	return &url.URL{Scheme: "file", Path: absolute}, err
}

// Beside returns the directory that holds u, with its final slash.
func Beside(u *url.URL) *url.URL { return u.ResolveReference(&url.URL{Path: "./"}) }
