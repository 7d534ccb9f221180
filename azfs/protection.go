package azfs

import (
	"context"

	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) ReadTags(ctx context.Context, req driver.StatRequest) (map[string]string, error) {
	client, err := b.checkedBlob(req.Key, req.VersionID)
	if err != nil {
		return nil, err
	}
	return readTags(ctx, client)
}

// Encrypts is true: Azure encrypts every blob.
func (b *backend) Encrypts(context.Context) (bool, error) { return true, nil }

// CheckLock is needed because a container may have locks only as a whole.
func (b *backend) CheckLock(ctx context.Context, lock driver.Lock) error {
	opts, err := uploadOptions(driver.WriteRequest{WriteOptions: driver.WriteOptions{Lock: lock}})
	if err != nil {
		return err
	}
	return b.checkLockable(ctx, opts)
}
