package publisher

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/objstore"
)

// Initialization says what init did.
type Initialization struct {
	Repository string `json:"repository"`
	Created    bool   `json:"created"`
	MadePublic bool   `json:"made_public"`
}

// Init creates the bucket or directory if it is absent. With public it replaces
// the bucket's policy by one that lets anyone read the repository's values.
func (r *Repository) Init(ctx context.Context, public bool) (result Initialization, err error) {
	result = Initialization{Repository: r.at.URL.String(), MadePublic: public}
	bucket, isBucket := r.store.(objstore.Bucket)
	switch {
	case !isBucket && public:
		return result, fault.Usage.Errorf("--public applies only to a bucket").WithHint("to make a directory public, serve it with any static web server")
	case !isBucket:
		_, err := os.Stat(r.at.URL.Path)
		result.Created = errors.Is(err, fs.ErrNotExist)
		return result, durable.MkdirAll(r.at.URL.Path, 0o777)
	case r.at.URL.Path != "/":
		return result, fault.Usage.Errorf("init sets up a whole bucket, so it takes no prefix").
			WithHint("run it on %s://%s if the bucket is new; a prefix needs no set-up", r.at.URL.Scheme, r.at.URL.Host)
	}
	err = r.retrying(ctx, func() (err error) {
		result.Created, err = bucket.EnsureBucket(ctx)
		return err
	})
	if err != nil || !public {
		return result, err
	}
	readable := []string{repoformat.MasterKey}
	for _, namespace := range repoformat.Namespaces() {
		readable = append(readable, string(namespace)+"/*")
	}
	return result, r.retrying(ctx, func() error { return bucket.MakePublic(ctx, readable) })
}
