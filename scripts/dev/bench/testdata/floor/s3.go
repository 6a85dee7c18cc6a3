package main

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func init() {
	calls = append(calls, func(ctx context.Context) {
		settings, _ := config.LoadDefaultConfig(ctx)
		client := s3.NewFromConfig(settings)
		client.GetObject(ctx, nil)
		client.PutObject(ctx, nil)
		client.DeleteObject(ctx, nil)
		client.ListObjectsV2(ctx, nil)
	})
}
