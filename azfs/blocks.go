package azfs

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

const blocksInFlight = 4

// blockSize doubles from 8 MiB every 10,000 blocks, so that the 50,000 blocks
// of a blob hold 2.3 TiB and an upload of ordinary size takes little memory.
func blockSize(n int) int { return 8 << 20 << (n / 10_000) }

// putBlocks uploads a stream, which readers see only after the commit. The SDK's
// UploadStream cannot grow its blocks, or retry a block that stalls.
func (b *backend) putBlocks(ctx context.Context, client *blockblob.Client, body io.Reader, opts *blockblob.UploadOptions) error {
	if locks(opts) {
		if err := b.link.Do(ctx, func(ctx context.Context, _ func()) error { return b.checkLockable(ctx, opts) }); err != nil {
			return err
		}
	}
	// Azure computes no hash of a blob that comes in blocks.
	sum := md5.New()
	ids, err := b.stageAll(ctx, client, io.TeeReader(body, sum), opts)
	if err != nil {
		return err
	}
	opts.HTTPHeaders.BlobContentMD5 = sum.Sum(nil)
	commit := &blockblob.CommitBlockListOptions{
		Metadata: opts.Metadata, Tier: opts.Tier, HTTPHeaders: opts.HTTPHeaders, CPKScopeInfo: opts.CPKScopeInfo,
		AccessConditions: opts.AccessConditions, LegalHold: opts.LegalHold,
		ImmutabilityPolicyMode: opts.ImmutabilityPolicyMode, ImmutabilityPolicyExpiryTime: opts.ImmutabilityPolicyExpiryTime,
	}
	return b.link.Do(ctx, func(ctx context.Context, _ func()) error {
		_, _, err := send(ctx, "PutBlockList", writeRight(opts), func(ctx context.Context) (blockblob.CommitBlockListResponse, error) {
			return client.CommitBlockList(ctx, ids, commit)
		})
		return err
	})
}

func (b *backend) stageAll(ctx context.Context, client *blockblob.Client, body io.Reader, opts *blockblob.UploadOptions) ([]string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var uploads sync.WaitGroup
	buffers := make(chan []byte, blocksInFlight)
	for range blocksInFlight {
		buffers <- nil
	}
	// All writers of a name share its uncommitted blocks.
	writer := rand.Text()
	var ids []string
	for last := false; !last; {
		buf := <-buffers
		if ctx.Err() != nil {
			break
		}
		if size := blockSize(len(ids)); len(buf) != size {
			buf = make([]byte, size)
		}
		n, end, err := cloud.Fill(body, buf)
		switch last = end; {
		case err != nil:
			cancel(err)
			last = true
		case n > 0 && len(ids) == blockblob.MaxBlocks:
			cancel(errs.Invalid("the data is over 2.3 TiB, which is all that %d blocks hold", blockblob.MaxBlocks))
			last = true
		case n > 0:
			// A blob's block IDs must have one length. The SDK's have 64 bytes.
			id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.26s%038d", writer, len(ids)))
			ids = append(ids, id)
			uploads.Go(func() {
				attempts, err := b.stage(ctx, client, id, buf[:n], opts)
				if err != nil {
					cancel(err)
				}
				if attempts > 1 {
					buf = nil // net/http may still be reading it for a failed attempt
				}
				buffers <- buf
			})
		}
	}
	uploads.Wait()
	return ids, context.Cause(ctx)
}

func (b *backend) stage(ctx context.Context, client *blockblob.Client, id string, data []byte, opts *blockblob.UploadOptions) (attempts int, err error) {
	sum := md5.Sum(data)
	block := &blockblob.StageBlockOptions{CPKScopeInfo: opts.CPKScopeInfo, TransactionalValidation: blob.TransferValidationTypeMD5(sum[:])}
	err = b.link.Do(ctx, func(ctx context.Context, moved func()) error {
		attempts++
		done, _, err := send(ctx, "PutBlock", mayWrite, func(ctx context.Context) (blockblob.StageBlockResponse, error) {
			return client.StageBlock(ctx, id, streaming.NopCloser(retry.Moving(bytes.NewReader(data), moved)), block)
		})
		if err != nil {
			return err
		}
		return checkScope(opts, done.EncryptionScope)
	})
	return attempts, err
}
