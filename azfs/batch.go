package azfs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// deletion is one Delete Blob request. It never asks to delete snapshots along
// with a blob: each goes by its own ID, or stays.
type deletion struct {
	entry   int // its place in the DeleteRequest
	key     string
	target  ref
	ifMatch string
	err     error // the result
}

func (d *deletion) options() *blob.DeleteOptions {
	return &blob.DeleteOptions{AccessConditions: &blob.AccessConditions{
		ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: optional(azcore.ETag(d.ifMatch))},
	}}
}

func (d *deletion) needs() right {
	if d.target.version != "" {
		return mayDeleteVersion
	}
	return mayDelete
}

// deleteAll sends the deletions in one request, and fills in their results.
// Its own error is a failure of the whole request, or one that every entry would share.
func (b *backend) deleteAll(ctx context.Context, all []*deletion) error {
	switch len(all) {
	case 0:
		return nil
	case 1:
		d := all[0]
		client, err := b.blob(d.key, d.target)
		if err != nil {
			return err
		}
		_, _, d.err = send(ctx, "DeleteBlob", d.needs(), with(client.Delete, d.options()))
		if d.err != nil && (statusOf(d.err) == 0 || retry.Retryable(d.err)) {
			return d.err
		}
	default:
		if err := b.deleteBatch(ctx, all); err != nil {
			return err
		}
	}
	for _, d := range all {
		if errors.Is(d.err, driver.ErrNoBucket) || (len(all) == 1 && badCredentials(d.err)) {
			return d.err
		}
	}
	return nil
}

func (b *backend) deleteBatch(ctx context.Context, all []*deletion) error {
	batch, err := b.container.NewBatchBuilder()
	if err != nil {
		return driver.Classify(errors.ErrUnsupported, translate(err, mayDelete))
	}
	for _, d := range all {
		opts := &container.BatchDeleteOptions{DeleteOptions: *d.options(), VersionID: optional(d.target.version), Snapshot: optional(d.target.snapshot)}
		if err := batch.Delete(d.key, opts); err != nil {
			return translate(err, mayDelete)
		}
	}
	reply, _, err := send(ctx, "BlobBatch", mayDelete, func(ctx context.Context) (container.SubmitBatchResponse, error) { return b.submit(ctx, batch) })
	if statusOf(err) != 0 && !retry.Retryable(err) && !badCredentials(err) && !errors.Is(err, driver.ErrNoBucket) {
		// A batch needs rights and features that single deletes do not.
		return errs.New(errors.ErrUnsupported, "the batch was refused: %s", err.Error())
	}
	if err != nil {
		return err
	}
	// Results come in any order, and name neither the version nor the snapshot.
	answered := make([]bool, len(all))
	for _, result := range reply.Responses {
		i := value(result.ContentID)
		if result.ContentID == nil || i < 0 || i >= len(all) || answered[i] {
			return errs.New(driver.ErrTransient, "the batch's reply is garbled: it does not answer each entry once")
		}
		answered[i] = true
		all[i].err = translate(result.Error, all[i].needs())
		if statusOf(all[i].err) == http.StatusPreconditionFailed {
			// Batches have been reported to fail conditions that hold. vfs resends the entry alone.
			all[i].err = errs.New(errors.ErrUnsupported, "a condition failed in a batch: %s", all[i].err.Error())
		}
	}
	return nil
}

// submit is SubmitBatch, with two faults of the SDK corrected.
func (b *backend) submit(ctx context.Context, batch *container.BatchBuilder) (reply container.SubmitBatchResponse, err error) {
	// The SDK indexes by the reply's Content-ID without checking it.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("reading a batch's results: %v", cause)
		}
	}()
	reply, err = b.container.SubmitBatch(ctx, batch, nil)
	// A refusal of the whole batch can come inside a 202, and the SDK gives it as text.
	if err != nil && strings.HasPrefix(err.Error(), "HTTP/") {
		if inner, readErr := http.ReadResponse(bufio.NewReader(strings.NewReader(err.Error())), nil); readErr == nil {
			defer inner.Body.Close()
			return reply, runtime.NewResponseError(inner)
		}
	}
	return reply, err
}
