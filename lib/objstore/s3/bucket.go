package s3

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"bobr/lib/fault"
)

// EnsureBucket creates the bucket if it is definitely absent, which a refusal does not show.
func (s *Store) EnsureBucket(ctx context.Context) (created bool, err error) {
	bucket := &s.config.Bucket
	err = s.do(ctx, "find bucket", *bucket, func(client *sdk.Client) error {
		_, err := client.HeadBucket(ctx, &sdk.HeadBucketInput{Bucket: bucket})
		return err
	})
	if !errors.Is(err, fault.Missing) {
		return false, err
	}
	err = s.do(ctx, "create bucket", *bucket, func(client *sdk.Client) error {
		input := &sdk.CreateBucketInput{Bucket: bucket}
		if region := client.Options().Region; region != defaultRegion { // which must not be named
			input.CreateBucketConfiguration = &types.CreateBucketConfiguration{LocationConstraint: types.BucketLocationConstraint(region)}
		}
		_, err := client.CreateBucket(ctx, input)
		if errorCode(err) == "BucketAlreadyOwnedByYou" {
			return nil
		}
		return err
	})
	return err == nil, err
}

// MakePublic replaces the bucket's policy with one that lets anyone read the
// keys matching patterns, such as "o/*". Public ACLs stay blocked.
func (s *Store) MakePublic(ctx context.Context, patterns []string) error {
	bucket := &s.config.Bucket
	var region string
	err := s.do(ctx, "set public access of bucket", *bucket, func(client *sdk.Client) error {
		region = client.Options().Region
		_, err := client.PutPublicAccessBlock(ctx, &sdk.PutPublicAccessBlockInput{
			Bucket: bucket,
			PublicAccessBlockConfiguration: &types.PublicAccessBlockConfiguration{
				BlockPublicAcls: aws.Bool(true), IgnorePublicAcls: aws.Bool(true),
				BlockPublicPolicy: aws.Bool(false), RestrictPublicBuckets: aws.Bool(false),
			},
		})
		return err
	})
	if err != nil && !errors.Is(err, fault.Unsupported) {
		return err
	}
	var resources []string
	for _, pattern := range patterns {
		resources = append(resources, "arn:"+partition(region)+":s3:::"+*bucket+"/"+s.fullKey(pattern))
	}
	policy, err := json.Marshal(map[string]any{
		"Version":   "2012-10-17",
		"Statement": []any{map[string]any{"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": resources}},
	})
	if err != nil {
		return err
	}
	return s.do(ctx, "set policy of bucket", *bucket, func(client *sdk.Client) error {
		_, err := client.PutBucketPolicy(ctx, &sdk.PutBucketPolicyInput{Bucket: bucket, Policy: aws.String(string(policy))})
		return err
	})
}

// partition is the part of AWS that holds a region, as an ARN names it. The SDK keeps its own table private.
func partition(region string) string {
	for prefix, name := range map[string]string{
		"cn-": "aws-cn", "us-gov-": "aws-us-gov", "eusc-": "aws-eusc",
		"us-iso-": "aws-iso", "us-isob-": "aws-iso-b", "eu-isoe-": "aws-iso-e", "us-isof-": "aws-iso-f",
	} {
		if strings.HasPrefix(region, prefix) {
			return name
		}
	}
	return "aws"
}
