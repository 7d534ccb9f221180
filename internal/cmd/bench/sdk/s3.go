package main

import (
	"bytes"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/manager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/testing/s3test"
)

func s3URL(address string) string {
	setEnv((&s3test.Server{URL: "http://" + address}).Env()...)
	return "s3://" + bucket
}

type plainS3 struct {
	sdk    *s3.Client
	bucket *string
}

func connectS3(ctx context.Context, address string) (client, error) {
	s3URL(address)
	cfg, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, err
	}
	return plainS3{s3.NewFromConfig(cfg), aws.String(bucket)}, nil
}

func (p plainS3) stat(ctx context.Context, key string) (int64, error) {
	head, err := p.sdk.HeadObject(ctx, &s3.HeadObjectInput{Bucket: p.bucket, Key: &key})
	if err != nil {
		return 0, err
	}
	return *head.ContentLength, nil
}

func (p plainS3) read(ctx context.Context, key string, size int) ([]byte, error) {
	in := &s3.GetObjectInput{Bucket: p.bucket, Key: &key}
	if size >= managed {
		buffer := manager.NewWriteAtBuffer(make([]byte, size))
		_, err := manager.NewDownloader(p.sdk).Download(ctx, buffer, in)
		return buffer.Bytes(), err
	}
	got, err := p.sdk.GetObject(ctx, in)
	if err != nil {
		return nil, err
	}
	return readAndClose(got.Body)
}

func (p plainS3) write(ctx context.Context, key string, data []byte) error {
	_, err := manager.NewUploader(p.sdk).Upload(ctx, &s3.PutObjectInput{Bucket: p.bucket, Key: &key, Body: bytes.NewReader(data)})
	return err
}

func (p plainS3) create(ctx context.Context, key string, data []byte) error {
	_, err := p.sdk.PutObject(ctx, &s3.PutObjectInput{Bucket: p.bucket, Key: &key, Body: bytes.NewReader(data), IfNoneMatch: aws.String("*")})
	return err
}

func (p plainS3) writeIf(ctx context.Context, key string, data []byte) error {
	head, err := p.sdk.HeadObject(ctx, &s3.HeadObjectInput{Bucket: p.bucket, Key: &key})
	if err != nil {
		return err
	}
	_, err = p.sdk.PutObject(ctx, &s3.PutObjectInput{Bucket: p.bucket, Key: &key, Body: bytes.NewReader(data), IfMatch: head.ETag})
	return err
}

func (p plainS3) copy(ctx context.Context, from, to string) error {
	_, err := p.sdk.CopyObject(ctx, &s3.CopyObjectInput{Bucket: p.bucket, Key: &to, CopySource: aws.String(bucket + "/" + from)})
	return err
}

func (p plainS3) remove(ctx context.Context, key string) error {
	_, err := p.sdk.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: p.bucket, Key: &key})
	return err
}

func (p plainS3) eachPage(ctx context.Context, folder string, take func([]types.Object)) error {
	pages := s3.NewListObjectsV2Paginator(p.sdk, &s3.ListObjectsV2Input{Bucket: p.bucket, Prefix: aws.String(folder + "/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		take(page.Contents)
	}
	return nil
}

func (p plainS3) list(ctx context.Context, folder string) (size int64, err error) {
	err = p.eachPage(ctx, folder, func(page []types.Object) {
		for _, object := range page {
			size += *object.Size
		}
	})
	return size, err
}

func (p plainS3) removeTree(ctx context.Context, folder string) error {
	return sideBySide(func(deletes *errgroup.Group) error {
		return p.eachPage(ctx, folder, func(page []types.Object) {
			var batch []types.ObjectIdentifier
			for _, object := range page {
				batch = append(batch, types.ObjectIdentifier{Key: object.Key})
			}
			deletes.Go(func() error { return p.deleteBatch(ctx, batch) })
		})
	})
}

func (p plainS3) purgeTree(ctx context.Context, folder string) error {
	return sideBySide(func(deletes *errgroup.Group) error {
		pages := s3.NewListObjectVersionsPaginator(p.sdk, &s3.ListObjectVersionsInput{Bucket: p.bucket, Prefix: aws.String(folder + "/")})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			var batch []types.ObjectIdentifier
			for _, version := range page.Versions {
				batch = append(batch, types.ObjectIdentifier{Key: version.Key, VersionId: version.VersionId})
			}
			deletes.Go(func() error { return p.deleteBatch(ctx, batch) })
		}
		return nil
	})
}

func (p plainS3) deleteBatch(ctx context.Context, batch []types.ObjectIdentifier) error {
	_, err := p.sdk.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: p.bucket, Delete: &types.Delete{Objects: batch, Quiet: aws.Bool(true)}})
	return err
}
