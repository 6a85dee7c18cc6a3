package blob

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/objstore/drivers"
	"bobr/lib/objstore/objkey"
)

const (
	// A provider is the URL scheme of its driver, except for directories.
	providerDir = "dir"
	schemeOfDir = "file"

	maxOwnerFileBytes = 64 << 10
	maxPrefixBytes    = 256
)

// ownerConfig is an owner file. No message quotes one of its values before it
// has been checked, because people paste secrets into the wrong place.
type ownerConfig struct {
	Provider string `toml:"provider"`
	Alias    string `toml:"alias"`
	Path     string `toml:"path"`
	bucketConfig

	file string
}

type bucketConfig struct {
	Bucket               string               `toml:"bucket"`
	Prefix               string               `toml:"prefix"`
	Region               string               `toml:"region"`
	Endpoint             *string              `toml:"endpoint"`
	AllowHTTP            bool                 `toml:"allow_http"`
	PathStyle            bool                 `toml:"path_style"`
	ReadEndpointVariable *string              `toml:"read_endpoint_variable"`
	CredentialVariables  *credentialVariables `toml:"credential_variables"`
}

type credentialVariables struct {
	AccessKey    string  `toml:"access_key"`
	SecretKey    string  `toml:"secret_key"`
	SessionToken *string `toml:"session_token"`
}

func (c bucketConfig) endpoint() string {
	if c.Endpoint == nil {
		return ""
	}
	return *c.Endpoint
}

func readOwnerFile(file string) (ownerConfig, error) {
	config := ownerConfig{file: file}
	text, err := readSmallText(file)
	if err != nil {
		return config, fault.Invalid.Errorf("storage: %w", err).
			WithHint(`--storage and BOBR_STORAGE name a TOML file, such as: provider = "dir", alias = "team", path = "/srv/cases" on three lines`)
	}
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&config); err != nil {
		return config, explainTOML(file, text, err)
	}
	if err := config.check(); err != nil {
		return config, fault.Invalid.Errorf("%s: %w", file, err)
	}
	if config.Provider == providerDir {
		config.Path, err = resolvePath(file, config.Path)
	}
	return config, err
}

func readSmallText(file string) ([]byte, error) {
	if strings.Contains(file, "://") {
		return nil, errors.New("a URL was given in place of a file")
	}
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", file)
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return canon.ReadText(f, file, maxOwnerFileBytes)
}

func explainTOML(file string, text []byte, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return fault.Invalid.Errorf("%s:%d: unknown setting %q", file, line, strings.Join(first.Key(), ".")).
			WithHint("the settings are provider, alias, path, bucket, prefix, region, endpoint, allow_http, path_style and " +
				"read_endpoint_variable; then, under [credential_variables], access_key, secret_key and session_token")
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column, reason := describeTOML(text, syntax)
		file, err = fmt.Sprintf("%s:%d:%d", file, line, column), errors.New(reason)
	}
	return fault.Invalid.Errorf("%s: %v", file, err).
		WithHint(`the file is TOML: on each line name = "text" with plain spaces and straight quotes, or name = true`)
}

// resolvePath reads a relative path from the file's directory, so that it means the same wherever a command runs.
func resolvePath(file, path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(filepath.Dir(file), path))
}

func bucketProviders() []string {
	return slices.DeleteFunc(drivers.Schemes(), func(scheme string) bool { return scheme == schemeOfDir })
}

func (c ownerConfig) check() error {
	switch {
	case c.Provider == "":
		return errors.New(`provider is missing; the file starts with provider = "s3" or provider = "dir"`)
	case c.Provider != providerDir && !slices.Contains(bucketProviders(), c.Provider):
		return fmt.Errorf(`provider must be exactly "%s" or "dir", in lower case`, strings.Join(bucketProviders(), `", "`))
	case !ref.ValidAlias(c.Alias):
		return errors.New("alias " + ref.AliasRule)
	case c.Provider != providerDir && c.Path != "":
		return errors.New(`path belongs to provider "dir"; a bucket has a prefix`)
	case c.Provider != providerDir:
		return c.bucketConfig.check()
	case c.Path == "" || c.bucketConfig != bucketConfig{}:
		return errors.New(`provider "dir" takes exactly alias and path`)
	}
	return nil
}

func (c bucketConfig) check() error {
	switch {
	case !objkey.ValidBucket(c.Bucket):
		return errors.New("bucket must be 1 to 63 of a-z 0-9 . -")
	case len(c.Prefix) > maxPrefixBytes || objkey.Check(c.Prefix) != nil:
		return errors.New(`prefix must be 1 to 256 bytes such as "team/cases": no leading, trailing or double slash, no "." or "..", none of : ? # \`)
	case !ref.IsName(c.Region, "-"):
		return errors.New(`region must be 1 to 128 of A-Z a-z 0-9 -; a server without regions usually takes "us-east-1"`)
	case c.ReadEndpointVariable != nil && !ref.IsName(*c.ReadEndpointVariable, "_"):
		return errors.New("read_endpoint_variable must be the name of an environment variable")
	case c.Endpoint != nil && c.CredentialVariables == nil:
		return errors.New("endpoint needs [credential_variables], so that no AWS identity is sent to another server")
	}
	for _, v := range c.CredentialVariables.named() {
		if !ref.IsName(v.variable, "_") {
			return fmt.Errorf("credential_variables.%s must be the name of an environment variable", v.setting)
		}
	}
	if c.Endpoint != nil {
		return c.checkEndpoint("endpoint", *c.Endpoint)
	}
	return nil
}

func (c bucketConfig) checkEndpoint(what, endpoint string) error {
	u, err := url.Parse(endpoint)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return fmt.Errorf("%s must be a URL such as https://s3.example.com", what)
	case u.User != nil || strings.ContainsAny(endpoint, "?#"):
		return fmt.Errorf("%s must hold no user, password, query or fragment", what)
	case u.Scheme == "http" && !c.AllowHTTP:
		return fmt.Errorf("%s is not https; for local development set allow_http = true", what)
	}
	return nil
}
