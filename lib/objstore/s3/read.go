package s3

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"

	"bobr/lib/objstore"
	"bobr/lib/objstore/objkey"
)

// Get implements objstore.Store.
func (s *Store) Get(ctx context.Context, key string, opts objstore.GetOptions) (*objstore.Object, error) {
	var out *sdk.GetObjectOutput
	err := s.doKey(ctx, "get", key, func(client *sdk.Client, key *string) (err error) {
		out, err = client.GetObject(ctx, &sdk.GetObjectInput{
			Bucket: &s.config.Bucket, Key: key, Range: optional(opts.RangeHeader()),
			IfNoneMatch: optional(opts.IfNoneMatch), VersionId: optional(opts.Revision),
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	object := &objstore.Object{
		Body: out.Body, Size: -1,
		ETag: aws.ToString(out.ETag), Revision: aws.ToString(out.VersionId),
		ContentType: aws.ToString(out.ContentType), CacheControl: aws.ToString(out.CacheControl),
		ContentEncoding: aws.ToString(out.ContentEncoding),
		Modified:        aws.ToTime(out.LastModified), Now: serverTime(out.ResultMetadata),
	}
	if out.ContentLength != nil {
		object.Size = *out.ContentLength
	}
	if out.ContentRange != nil {
		_, _ = fmt.Sscanf(*out.ContentRange, "bytes %d-", &object.Offset)
	}
	return object, nil
}

func serverTime(metadata middleware.Metadata) time.Time {
	if now, ok := awsmiddleware.GetServerTime(metadata); ok {
		return now
	}
	return time.Now()
}

// List implements objstore.Store, with one request for each 1,000 keys.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[objstore.Entry, error] {
	return func(yield func(objstore.Entry, error) bool) {
		input := &sdk.ListObjectsV2Input{Bucket: &s.config.Bucket, Prefix: aws.String(s.fullKey(prefix))}
		for {
			var page *sdk.ListObjectsV2Output
			err := s.do(ctx, "list", prefix, func(client *sdk.Client) (err error) {
				page, err = client.ListObjectsV2(ctx, input)
				return err
			})
			if err != nil {
				yield(objstore.Entry{}, err)
				return
			}
			now := serverTime(page.ResultMetadata)
			for _, item := range page.Contents {
				key := strings.TrimPrefix(aws.ToString(item.Key), s.fullKey(""))
				entry := objstore.Entry{Key: key, Size: aws.ToInt64(item.Size), Modified: aws.ToTime(item.LastModified), Now: now}
				if objkey.Check(key) == nil && !yield(entry, nil) { // such as a console's folder markers
					return
				}
			}
			if !aws.ToBool(page.IsTruncated) || page.NextContinuationToken == nil {
				return
			}
			input.ContinuationToken = page.NextContinuationToken
		}
	}
}
