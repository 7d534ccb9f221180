package main

import (
	"context"
	"errors"

	"cloud.google.com/go/storage"
	"cloud.google.com/go/storage/transfermanager"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/versofs/versofs/internal/testenv/gcstest"
)

func gcsURL(address string) string {
	setEnv("STORAGE_EMULATOR_HOST=" + address)
	return "gs://" + bucket + "?versions=true"
}

// plainGCS has no batches, which the SDK lacks. Its transfer manager only downloads.
type plainGCS struct {
	sdk    *storage.Client
	bucket *storage.BucketHandle
}

func connectGCS(_ context.Context, address string) (client, error) {
	gcsURL(address)
	sdk, err := gcstest.NewClient(pooled(), option.WithEndpoint("http://"+address+"/storage/v1/"))
	if err != nil {
		return nil, err
	}
	return plainGCS{sdk, sdk.Bucket(bucket)}, nil
}

func (p plainGCS) stat(ctx context.Context, key string) (int64, error) {
	attrs, err := p.bucket.Object(key).Attrs(ctx)
	if err != nil {
		return 0, err
	}
	return attrs.Size, nil
}

func (p plainGCS) read(ctx context.Context, key string, size int) ([]byte, error) {
	if size >= managed {
		return p.download(ctx, key, size)
	}
	body, err := p.bucket.Object(key).NewReader(ctx)
	if err != nil {
		return nil, err
	}
	return readAndClose(body)
}

func (p plainGCS) download(ctx context.Context, key string, size int) ([]byte, error) {
	downloader, err := transfermanager.NewDownloader(p.sdk)
	if err != nil {
		return nil, err
	}
	buffer := transfermanager.NewDownloadBuffer(make([]byte, size))
	if err := downloader.DownloadObject(ctx, &transfermanager.DownloadObjectInput{Bucket: bucket, Object: key, Destination: buffer}); err != nil {
		return nil, err
	}
	_, err = downloader.WaitAndClose()
	return buffer.Bytes(), err
}

func upload(ctx context.Context, object *storage.ObjectHandle, data []byte) error {
	w := object.NewWriter(ctx)
	if len(data) < managed {
		w.ChunkSize = 0 // spares a buffer of 16 MiB
	}
	_, err := w.Write(data)
	return errors.Join(err, w.Close())
}

func (p plainGCS) write(ctx context.Context, key string, data []byte) error {
	return upload(ctx, p.bucket.Object(key), data)
}

func (p plainGCS) create(ctx context.Context, key string, data []byte) error {
	return upload(ctx, p.bucket.Object(key).If(storage.Conditions{DoesNotExist: true}), data)
}

func (p plainGCS) writeIf(ctx context.Context, key string, data []byte) error {
	object := p.bucket.Object(key)
	attrs, err := object.Attrs(ctx)
	if err != nil {
		return err
	}
	return upload(ctx, object.If(storage.Conditions{GenerationMatch: attrs.Generation}), data)
}

func (p plainGCS) copy(ctx context.Context, from, to string) error {
	_, err := p.bucket.Object(to).CopierFrom(p.bucket.Object(from)).Run(ctx)
	return err
}

func (p plainGCS) remove(ctx context.Context, key string) error {
	return p.bucket.Object(key).Delete(ctx)
}

func (p plainGCS) each(ctx context.Context, query *storage.Query, take func(*storage.ObjectAttrs)) error {
	if err := query.SetAttrSelection([]string{"Name", "Generation", "Size"}); err != nil {
		return err
	}
	for objects := p.bucket.Objects(ctx, query); ; {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return nil
		} else if err != nil {
			return err
		}
		take(attrs)
	}
}

func (p plainGCS) list(ctx context.Context, folder string) (size int64, err error) {
	err = p.each(ctx, &storage.Query{Prefix: folder + "/"}, func(attrs *storage.ObjectAttrs) { size += attrs.Size })
	return size, err
}

func (p plainGCS) removeTree(ctx context.Context, folder string) error {
	return sideBySide(func(deletes *errgroup.Group) error {
		return p.each(ctx, &storage.Query{Prefix: folder + "/"}, func(attrs *storage.ObjectAttrs) {
			deletes.Go(func() error { return p.remove(ctx, attrs.Name) })
		})
	})
}

func (p plainGCS) purgeTree(ctx context.Context, folder string) error {
	return sideBySide(func(deletes *errgroup.Group) error {
		return p.each(ctx, &storage.Query{Prefix: folder + "/", Versions: true}, func(attrs *storage.ObjectAttrs) {
			deletes.Go(func() error { return p.bucket.Object(attrs.Name).Generation(attrs.Generation).Delete(ctx) })
		})
	})
}
