package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"bobr/lib/fault"
	"bobr/lib/network"
)

const manifestTypes = string(types.OCIManifestSchema1 + ", " + types.OCIImageIndex + ", " +
	types.DockerManifestSchema2 + ", " + types.DockerManifestList)

// repository reads anonymously from a registry. It takes names and the token
// exchange from go-containerregistry but not its package remote, which has a
// retry loop of its own and falls back to plain HTTP on private networks.
type repository struct {
	name  name.Repository
	base  *url.URL
	token string
}

func openRepository(image string) (*repository, error) {
	image, _, _ = strings.Cut(image, "@") // the origin's own digest counts
	tag, err := name.NewTag(image)
	if err != nil {
		return nil, fault.Invalid.Errorf("the image is not of the form [host/]repository[:tag][@digest]")
	}
	base := &url.URL{Scheme: "https", Host: tag.RegistryStr(), Path: "/v2/" + tag.RepositoryStr()}
	if isLoopback(base.Hostname()) {
		base.Scheme = "http"
	}
	return &repository{name: tag.Context(), base: base}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// get fetches one of "manifests" or "blobs", with a new token if the registry asks for one.
func (r *repository) get(ctx context.Context, kind string, digest v1.Hash) (*http.Response, error) {
	send := func() (*http.Response, error) {
		header := http.Header{}
		if kind == "manifests" {
			header.Set("Accept", manifestTypes)
		}
		if r.token != "" {
			header.Set("Authorization", "Bearer "+r.token)
		}
		return get(ctx, r.base.JoinPath(kind, digest.String()), header)
	}
	resp, err := send()
	if err != nil || resp.StatusCode != http.StatusUnauthorized || resp.Request.URL.Host != r.base.Host {
		return resp, err
	}
	_ = resp.Body.Close()
	if err := r.authorize(ctx, resp.Header); err != nil {
		return nil, err
	}
	return send()
}

func (r *repository) authorize(ctx context.Context, refusal http.Header) error {
	challenge, err := transport.Ping(ctx, r.name.Registry, replay(refusal))
	if err != nil || !strings.EqualFold(challenge.Scheme, "bearer") {
		return cmp.Or(ctx.Err(), error(fault.Unauthorized.Errorf("the registry asks for a login").WithHint(hintAnonymous)))
	}
	challenge.Insecure = r.base.Scheme == "http"
	scope := cmp.Or(challenge.Parameters["scope"], r.name.Scope(transport.PullScope))
	token, err := transport.Exchange(ctx, r.name.Registry, authn.Anonymous, client().Transport, []string{scope}, challenge)
	if refused, ok := errors.AsType[*transport.Error](err); ok {
		status := network.StatusError(&http.Response{StatusCode: refused.StatusCode})
		return status.Kind.Errorf("asking for a token: %w", status).WithHint(hintAnonymous)
	}
	if broken, ok := errors.AsType[*network.Error](err); ok {
		return fmt.Errorf("asking for a token: %w", broken)
	}
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n") // the response body follows
		return fault.Unauthorized.Errorf("the registry gives no token: %.200s", reason)
	}
	r.token = cmp.Or(token.Token, token.AccessToken)
	return nil
}

const hintAnonymous = "check the image's name; images are pulled anonymously, so it must be public"

// replay answers with a refusal already received. Ping is the library's only way to parse its challenge.
type replay http.Header

func (r replay) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header(r), Body: http.NoBody, Request: req}, nil
}
