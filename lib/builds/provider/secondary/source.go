package secondary

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"bobr/lib/builds/repo/address"
	"bobr/lib/builds/repo/reader"
	"bobr/lib/fault"
	"bobr/lib/objstore/drivers"
)

// Source is a single backend as a command line gives it.
type Source struct {
	From        string // a store, a repository's directory, or a URL
	Transfer    Transfer
	TrustedKeys []string
	CABundle    string
	MinSerial   uint64
	AllowHTTP   bool
}

// Backend works out what kind of backend From is, and checks that the other settings suit it.
func (s Source) Backend() (Backend, error) {
	if s.From == "" {
		return Backend{}, fault.Usage.Errorf("--from is required")
	}
	u, err := s.url()
	if err != nil {
		return Backend{}, fault.Usage.Errorf("--from: %w", err)
	}
	if u.Scheme == "file" && !s.isRepository(u.Path) {
		return s.local(u.Path)
	}
	return s.remote(u)
}

func (s Source) url() (*url.URL, error) {
	if address.IsURL(s.From) {
		return address.Parse(s.From, reader.MasterSchemes()...)
	}
	return address.OfPath(s.From)
}

func (s Source) isRepository(dir string) bool {
	if isDir(filepath.Join(dir, "objects")) {
		return false
	}
	_, err := os.Stat(filepath.Join(dir, "master"))
	return err == nil || len(s.TrustedKeys) > 0 || filepath.Base(dir) == "master"
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s Source) local(dir string) (Backend, error) {
	switch transfer := cmp.Or(s.Transfer, Copy); {
	case len(s.TrustedKeys) > 0 || s.CABundle != "" || s.MinSerial != 0:
		return Backend{}, fault.Usage.Errorf("%s is a store, which has no signature or serial to check", dir).
			WithHint("leave out --trusted-key, --ca-bundle and --min-serial; content is verified by its hash")
	case transfer != Copy && transfer != Hardlink:
		return Backend{}, fault.Usage.Errorf("--transfer is copy or hardlink, not %q", transfer)
	default:
		return Backend{Kind: Local, Store: dir, Transfer: &transfer}, nil
	}
}

func (s Source) remote(u *url.URL) (Backend, error) {
	switch {
	case len(s.TrustedKeys) == 0:
		return Backend{}, fault.Usage.Errorf("a repository needs --trusted-key").WithHint("give the public key file of its publisher")
	case cmp.Or(s.Transfer, Copy) != Copy:
		return Backend{}, fault.Usage.Errorf("--transfer %s applies only to a store", s.Transfer)
	case u.Scheme == "http" && !s.AllowHTTP:
		return Backend{}, fault.Usage.Errorf("plain http shows everyone on the way what you fetch").WithHint("use https, or add --allow-http")
	}
	// A bucket or directory may be given as it is to --repository.
	isBucket := u.Scheme != "file" && drivers.Has(u.Scheme)
	if isBucket && path.Base(u.Path) != "master" || u.Scheme == "file" && isDir(u.Path) {
		u = u.JoinPath("master")
	}
	b := Backend{Kind: Remote, MasterURL: u.String(), TrustedKeys: s.TrustedKeys, MinSerial: s.MinSerial, AllowHTTP: s.AllowHTTP}
	if s.CABundle != "" {
		b.CABundle = &s.CABundle
	}
	return b, nil
}
