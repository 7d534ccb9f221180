package azfs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// blockPlan doubles the size from 8 MiB every 10,000 blocks, so that the 50,000
// blocks of a blob hold 2.3 TiB and an upload of ordinary size takes little memory.
func blockPlan(n int) (size int64, buffers int) { return 8 << 20 << ((n - 1) / 10_000), 4 }

// putBlocks uploads a stream, which readers see only after the commit. The SDK's
// UploadStream cannot grow its blocks, or retry a block that stalls.
func (b *backend) putBlocks(ctx context.Context, client *blockblob.Client, body io.Reader, opts *blockblob.UploadOptions,
	beforeCommit func(context.Context) error,
) (written driver.Info, _ error) {
	if locks(opts) {
		if err := b.link.Do(ctx, func(ctx context.Context, _ func()) error { return b.checkLockable(ctx, opts) }); err != nil {
			return written, err
		}
	}
	// Azure computes no hash of a blob that comes in blocks.
	sum := md5.New()
	ids, err := b.stageAll(ctx, client, io.TeeReader(body, sum), opts)
	if err != nil {
		return written, err
	}
	if err := declareMD5(opts, sum.Sum(nil)); err != nil {
		return written, err
	}
	commit := &blockblob.CommitBlockListOptions{
		Metadata: opts.Metadata, Tier: opts.Tier, HTTPHeaders: opts.HTTPHeaders, CPKScopeInfo: opts.CPKScopeInfo,
		AccessConditions: opts.AccessConditions, LegalHold: opts.LegalHold, Tags: opts.Tags,
		ImmutabilityPolicyMode: opts.ImmutabilityPolicyMode, ImmutabilityPolicyExpiryTime: opts.ImmutabilityPolicyExpiryTime,
	}
	err = cloud.Commit(ctx, &b.link, beforeCommit, func(ctx context.Context, _ func()) error {
		done, _, err := send(ctx, "PutBlockList", writeRight(opts), func(ctx context.Context) (blockblob.CommitBlockListResponse, error) {
			return client.CommitBlockList(ctx, ids, commit)
		})
		written = b.madeInfo(done.ETag, done.VersionID, done.LastModified)
		return err
	})
	return written, err
}

func (b *backend) stageAll(ctx context.Context, client *blockblob.Client, body io.Reader, opts *blockblob.UploadOptions) ([]string, error) {
	// All writers of a name share its uncommitted blocks.
	writer := rand.Text()
	// A blob's block IDs must have one length. The SDK's have 64 bytes.
	id := func(n int) string {
		return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.26s%038d", writer, n))
	}
	count, err := cloud.Parts{
		Link: &b.link, Plan: blockPlan, Max: blockblob.MaxBlocks,
		TooLong: errs.Invalid("the data is over 2.3 TiB, which is all that %d blocks hold", blockblob.MaxBlocks),
		Send: func(ctx context.Context, n int, data []byte, moved func()) error {
			sum := md5.Sum(data)
			block := &blockblob.StageBlockOptions{CPKScopeInfo: opts.CPKScopeInfo, TransactionalValidation: blob.TransferValidationTypeMD5(sum[:])}
			done, _, err := send(ctx, "PutBlock", mayWrite, func(ctx context.Context) (blockblob.StageBlockResponse, error) {
				return client.StageBlock(ctx, id(n), streaming.NopCloser(retry.Moving(bytes.NewReader(data), moved)), block)
			})
			return cmp.Or(err, checkScope(opts, done.EncryptionScope))
		},
	}.Upload(ctx, nil, body)
	ids := make([]string, count)
	for i := range ids {
		ids[i] = id(i + 1)
	}
	return ids, err
}
