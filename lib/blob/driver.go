package blob

import (
	"net/url"
	"os"

	"bobr/lib/fault"
	"bobr/lib/objstore"
	"bobr/lib/objstore/drivers"
)

// driver completes an owner's settings from the environment, and opens its store.
func (c ownerConfig) driver(options Options) (objstore.Store, error) {
	if c.Provider == providerDir {
		return drivers.Open(&url.URL{Scheme: schemeOfDir, Path: c.Path}, objstore.Settings{})
	}
	settings := objstore.Settings{Region: c.Region, Endpoint: c.endpoint(), PathStyle: c.PathStyle, Pinned: true, Stall: options.Stall}
	var keys [3]string
	for i, v := range c.CredentialVariables.named() {
		keys[i] = os.Getenv(v.variable)
		if keys[i] == "" {
			return nil, fault.Invalid.Errorf("%s: the variable that credential_variables.%s names is unset or empty", c.file, v.setting).
				WithHint("export it; the file holds the names of environment variables, never the keys themselves")
		}
		settings.Credentials = &objstore.Credentials{AccessKey: keys[0], SecretKey: keys[1], SessionToken: keys[2]}
	}
	if options.ReadOnly && c.ReadEndpointVariable != nil {
		if endpoint := os.Getenv(*c.ReadEndpointVariable); endpoint != "" {
			c.Endpoint, settings.Endpoint = &endpoint, endpoint
			if err := c.bucketConfig.check(); err != nil {
				return nil, fault.Invalid.Errorf("%s: with the URL from read_endpoint_variable: %w", c.file, err)
			}
		}
	}
	return drivers.Open(&url.URL{Scheme: c.Provider, Host: c.Bucket, Path: "/" + c.Prefix}, settings)
}

type namedVariable struct{ setting, variable string }

// named lists the access key, the secret key and, if there is one, the token.
func (v *credentialVariables) named() []namedVariable {
	if v == nil {
		return nil
	}
	named := []namedVariable{{"access_key", v.AccessKey}, {"secret_key", v.SecretKey}}
	if v.SessionToken != nil {
		named = append(named, namedVariable{"session_token", *v.SessionToken})
	}
	return named
}
