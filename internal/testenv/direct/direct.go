// Package direct calls a backend as the library would, for the tests of what no function
// of vfs reaches on purpose.
package direct

import (
	"context"
	"maps"

	"github.com/versofs/versofs/vfs/driver"
)

// Restore is a restore of one version, on conditions that nobody has checked.
type Restore struct {
	From        driver.Entry
	IfAbsent    bool
	IfUnchanged *driver.Info
	Marks       map[string]string
	Progress    func()
}

// Copier is a backend that copies.
type Copier interface {
	driver.Backend
	driver.Copier
}

// Copy makes one attempt at a restore.
func Copy(ctx context.Context, b Copier, r Restore) error {
	prepared, source, err := b.PrepareCopy(ctx, driver.CopyRequest{Source: b, From: r.From, Restore: true})
	if err != nil {
		return err
	}
	req := driver.WriteRequest{Key: r.From.Key, IfAbsent: r.IfAbsent, Progress: r.Progress, WriteOptions: driver.WriteOptions{
		IfUnchanged: r.IfUnchanged, ContentType: source.ContentType, Headers: source.Headers, Metadata: map[string]string{},
		Encrypt: source.Encryption == driver.StoreKey, KMSKey: source.KMSKey,
	}}
	if req.Progress == nil {
		req.Progress = func() {}
	}
	maps.Copy(req.Metadata, source.Metadata)
	maps.Copy(req.Metadata, r.Marks)
	if !source.DefaultClass {
		req.StorageClass = source.StorageClass
	}
	_, err = prepared.Write(ctx, req)
	return err
}

// CopyFunc is a [driver.Copy].
type CopyFunc func(context.Context, driver.WriteRequest) (driver.Info, error)

// Write calls f.
func (f CopyFunc) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	return f(ctx, req)
}
