package reader

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/objstore"
)

// webServer reads keys from any static file server, anonymously.
type webServer struct {
	base   *url.URL
	client *http.Client
}

func newWebServer(base *url.URL, caBundle string) (*webServer, error) {
	roots, err := network.Roots(caBundle)
	follow := func(next *http.Request) error {
		if next.URL.Scheme != "https" && base.Scheme == "https" {
			return errors.New("the server redirects away from https")
		}
		return nil
	}
	client := network.NewClient(network.Options{Connect: connectTimeout, Stall: stallTimeout, Roots: roots, Follow: follow})
	return &webServer{base, client}, err
}

func (w *webServer) Close() error {
	w.client.CloseIdleConnections()
	return nil
}

func (w *webServer) Get(ctx context.Context, key string, opts objstore.GetOptions) (*objstore.Object, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.base.ResolveReference(&url.URL{Path: key}).String(), nil)
	if err != nil {
		return nil, err
	}
	if opts.Ranged() {
		request.Header.Set("Range", opts.RangeHeader())
	}
	if opts.IfNoneMatch != "" {
		request.Header.Set("If-None-Match", opts.IfNoneMatch)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return nil, network.Explain(err)
	}
	object := &objstore.Object{
		Body: response.Body, Size: response.ContentLength,
		ETag: response.Header.Get("ETag"), ContentEncoding: response.Header.Get("Content-Encoding"),
	}
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return object, nil
	case status == http.StatusPartialContent && opts.Ranged():
		_, err = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-", &object.Offset)
		if err == nil && object.Offset == opts.Offset {
			return object, nil
		}
		err = fault.Corrupt.Errorf("the server sent another range than was asked for")
	case status == http.StatusNotModified && opts.IfNoneMatch != "":
		err = fault.Conflict.Errorf("%w", objstore.ErrNotModified)
	default:
		err = network.StatusError(response)
	}
	_ = response.Body.Close()
	return nil, err
}
