package s3

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"bobr/lib/fault"
	"bobr/lib/objstore"
)

const (
	maxPutBytes     = 5 << 30
	usualPartBytes  = 512 << 20
	maxParts        = 10_000
	abortPartsAfter = 30 * time.Second
)

// Put implements objstore.Store.
func (s *Store) Put(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (etag string, err error) {
	opts.Checksum = opts.Checksum || s.needsChecksum.Load()
	if body.Size() > cmp.Or(s.config.PartSize, maxPutBytes) {
		etag, err = s.putParts(ctx, key, body, opts)
	} else {
		etag, err = s.putWhole(ctx, key, body, opts)
	}
	if e, ok := errors.AsType[*objstore.Error](err); ok && opts.IfMatch != "" && e.Cause.Kind == fault.Missing {
		e.Cause = fault.Conflict.Errorf("the object to replace is gone")
	}
	return etag, err
}

func (s *Store) putWhole(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (etag string, err error) {
	sum, err := checksum(key, body, opts)
	if err != nil {
		return "", err
	}
	err = s.doKey(ctx, "put", key, func(client *sdk.Client, key *string) error {
		out, err := client.PutObject(ctx, &sdk.PutObjectInput{
			Bucket: &s.config.Bucket, Key: key,
			Body: objstore.NewReader(body), ContentLength: aws.Int64(body.Size()), ContentMD5: sum,
			IfNoneMatch: ifNoneMatch(opts), IfMatch: optional(opts.IfMatch),
			ContentType: optional(opts.ContentType), CacheControl: optional(opts.CacheControl),
		}, unsignedPayload)
		if err == nil {
			etag = aws.ToString(out.ETag)
		}
		return err
	})
	return etag, err
}

// unsignedPayload spares plain HTTP a SHA-256 pass that HTTPS does not make
// either. Readers check content against hashes of their own.
func unsignedPayload(o *sdk.Options) {
	o.APIOptions = append(o.APIOptions, v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)
}

func ifNoneMatch(opts objstore.PutOptions) *string {
	if opts.IfAbsent {
		return aws.String("*")
	}
	return nil
}

// checksum is a Content-MD5, the one checksum that every server understands.
func checksum(key string, body objstore.Body, opts objstore.PutOptions) (*string, error) {
	if !opts.Checksum {
		return nil, nil
	}
	sum := md5.New()
	if _, err := io.Copy(sum, objstore.NewReader(body)); err != nil {
		return nil, &objstore.Error{Op: "put", Key: key, Cause: fault.Local.Errorf("%w", err), NoEffect: true}
	}
	return aws.String(base64.StdEncoding.EncodeToString(sum.Sum(nil))), nil
}

func (s *Store) putParts(ctx context.Context, key string, body objstore.Body, opts objstore.PutOptions) (etag string, err error) {
	var id *string
	err = s.doKey(ctx, "put", key, func(client *sdk.Client, key *string) error {
		out, err := client.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{
			Bucket: &s.config.Bucket, Key: key,
			ContentType: optional(opts.ContentType), CacheControl: optional(opts.CacheControl),
		})
		if err == nil {
			id = out.UploadId
		}
		return err
	})
	if err != nil {
		return "", err
	}
	defer func() {
		if err != nil {
			s.abortParts(ctx, key, id)
		}
	}()
	parts, err := s.sendParts(ctx, key, id, body, opts)
	if err != nil {
		return "", err
	}
	err = s.doKey(ctx, "put", key, func(client *sdk.Client, key *string) error {
		out, err := client.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
			Bucket: &s.config.Bucket, Key: key, UploadId: id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
			IfNoneMatch: ifNoneMatch(opts), IfMatch: optional(opts.IfMatch),
		})
		if err == nil {
			etag = aws.ToString(out.ETag)
		}
		return err
	})
	return etag, err
}

func (s *Store) sendParts(ctx context.Context, key string, id *string, body objstore.Body, opts objstore.PutOptions) ([]types.CompletedPart, error) {
	var parts []types.CompletedPart
	size := max(cmp.Or(s.config.PartSize, usualPartBytes), body.Size()/maxParts+1)
	for offset := int64(0); offset < body.Size(); offset += size {
		part := io.NewSectionReader(body, offset, min(size, body.Size()-offset))
		number := aws.Int32(int32(len(parts) + 1))
		sum, err := checksum(key, part, opts)
		if err != nil {
			return nil, err
		}
		err = s.doKey(ctx, "put", key, func(client *sdk.Client, key *string) error {
			out, err := client.UploadPart(ctx, &sdk.UploadPartInput{
				Bucket: &s.config.Bucket, Key: key, UploadId: id, PartNumber: number,
				Body: part, ContentLength: aws.Int64(part.Size()), ContentMD5: sum,
			}, unsignedPayload)
			if err == nil {
				parts = append(parts, types.CompletedPart{ETag: out.ETag, PartNumber: number})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// abortParts runs even after a cancellation: abandoned parts are billed, and no listing shows them.
func (s *Store) abortParts(ctx context.Context, key string, id *string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPartsAfter)
	defer cancel()
	_ = s.doKey(ctx, "put", key, func(client *sdk.Client, key *string) error {
		_, err := client.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{Bucket: &s.config.Bucket, Key: key, UploadId: id})
		return err
	})
}

// Delete implements objstore.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	err := s.doKey(ctx, "delete", key, func(client *sdk.Client, key *string) error {
		_, err := client.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &s.config.Bucket, Key: key})
		return err
	})
	if errors.Is(err, fault.Missing) {
		return nil
	}
	return err
}
