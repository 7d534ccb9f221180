package main

import (
	"context"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/testenv/aztest"
)

func connectionString(address string) string {
	return strings.Replace(aztest.ConnectionString, "127.0.0.1:0", address, 1)
}

func azureURL(address string) string {
	setEnv("AZURE_STORAGE_CONNECTION_STRING=" + connectionString(address))
	return "azureblob://" + bucket + "?versions=true"
}

type plainAzure struct{ container *container.Client }

func connectAzure(_ context.Context, address string) (client, error) {
	sdk, err := azblob.NewClientFromConnectionString(connectionString(address), aztest.Options(pooled()))
	if err != nil {
		return nil, err
	}
	return plainAzure{sdk.ServiceClient().NewContainerClient(bucket)}, nil
}

func (p plainAzure) blob(key string) *blockblob.Client { return p.container.NewBlockBlobClient(key) }

func (p plainAzure) stat(ctx context.Context, key string) (int64, error) {
	props, err := p.blob(key).GetProperties(ctx, nil)
	if err != nil {
		return 0, err
	}
	return *props.ContentLength, nil
}

func (p plainAzure) read(ctx context.Context, key string, size int) ([]byte, error) {
	if size >= managed {
		data := make([]byte, size)
		_, err := p.blob(key).DownloadBuffer(ctx, data, nil)
		return data, err
	}
	got, err := p.blob(key).DownloadStream(ctx, nil)
	if err != nil {
		return nil, err
	}
	return readAndClose(got.Body)
}

func (p plainAzure) write(ctx context.Context, key string, data []byte) error {
	return p.upload(ctx, key, data, nil)
}

func (p plainAzure) upload(ctx context.Context, key string, data []byte, only *blob.ModifiedAccessConditions) error {
	_, err := p.blob(key).UploadBuffer(ctx, data, &blockblob.UploadBufferOptions{AccessConditions: &blob.AccessConditions{ModifiedAccessConditions: only}})
	return err
}

func (p plainAzure) create(ctx context.Context, key string, data []byte) error {
	return p.upload(ctx, key, data, &blob.ModifiedAccessConditions{IfNoneMatch: to.Ptr(azcore.ETagAny)})
}

func (p plainAzure) writeIf(ctx context.Context, key string, data []byte) error {
	props, err := p.blob(key).GetProperties(ctx, nil)
	if err != nil {
		return err
	}
	return p.upload(ctx, key, data, &blob.ModifiedAccessConditions{IfMatch: props.ETag})
}

func (p plainAzure) copy(ctx context.Context, from, to string) error {
	_, err := p.blob(to).StartCopyFromURL(ctx, p.blob(from).URL(), nil)
	return err
}

func (p plainAzure) remove(ctx context.Context, key string) error {
	_, err := p.blob(key).Delete(ctx, nil)
	return err
}

func (p plainAzure) eachPage(ctx context.Context, folder string, versions bool, take func([]*container.BlobItem)) error {
	pages := p.container.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{
		Prefix: to.Ptr(folder + "/"), Include: container.ListBlobsInclude{Versions: versions},
		ResponseFormat: container.StorageResponseFormatXML,
	})
	for pages.More() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		take(page.Segment.BlobItems)
	}
	return nil
}

func (p plainAzure) list(ctx context.Context, folder string) (size int64, err error) {
	err = p.eachPage(ctx, folder, false, func(page []*container.BlobItem) {
		for _, item := range page {
			size += *item.Properties.ContentLength
		}
	})
	return size, err
}

func (p plainAzure) removeTree(ctx context.Context, folder string) error {
	return p.deleteListed(ctx, folder, false)
}

// purgeTree takes two passes, because a current version cannot be deleted by its ID.
func (p plainAzure) purgeTree(ctx context.Context, folder string) error {
	if err := p.removeTree(ctx, folder); err != nil {
		return err
	}
	return p.deleteListed(ctx, folder, true)
}

func (p plainAzure) deleteListed(ctx context.Context, folder string, versions bool) error {
	const maxBatch = 256
	return sideBySide(func(deletes *errgroup.Group) error {
		return p.eachPage(ctx, folder, versions, func(page []*container.BlobItem) {
			for batch := range slices.Chunk(page, maxBatch) {
				deletes.Go(func() error { return p.deleteBatch(ctx, batch, versions) })
			}
		})
	})
}

func (p plainAzure) deleteBatch(ctx context.Context, items []*container.BlobItem, byID bool) error {
	batch, err := p.container.NewBatchBuilder()
	if err != nil {
		return err
	}
	for _, item := range items {
		var opts container.BatchDeleteOptions
		if byID {
			opts.VersionID = item.VersionID
		}
		if err := batch.Delete(*item.Name, &opts); err != nil {
			return err
		}
	}
	_, err = p.container.SubmitBatch(ctx, batch, nil)
	return err
}
