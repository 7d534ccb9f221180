package s3fs

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// MinIO stores "f/child" beside the file "f", but lists nothing in "f/" while "f"
// has a version or a delete marker. No write may go where it cannot be listed.

const (
	// folderMemory is how long a folder's name is taken to stay free of a file.
	folderMemory = time.Minute
	maxFolders   = 10_000
)

// checkNewKey is all that is checked of a key before it is written.
func (b *backend) checkNewKey(ctx context.Context, key string) error {
	if err := b.CheckKey(key); err != nil {
		return err
	}
	if err := b.identify(ctx); err != nil {
		return err
	}
	if err := b.CheckKey(key); err != nil || !b.quirks().fileHidesFolder {
		return err
	}
	for end, c := range key {
		if c != '/' || end == 0 {
			continue
		}
		if err := b.folders.once(ctx, key[:end], b.checkNoFile); err != nil {
			return err
		}
	}
	b.folders.forget(key)
	return nil
}

// checkNoFile fails if a file, live or removed, has the name of a folder.
func (b *backend) checkNoFile(ctx context.Context, name string) error {
	found, err := b.hasEntry(ctx, name)
	if !found {
		return err
	}
	return errs.Hint(errs.New(driver.ErrConflict, "MinIO would not list it, because the file %s, live or removed, has the name of its folder", errs.Quote(name)),
		"purge that file, or choose another name")
}

// hasEntry reports whether a HEAD shows a version or a delete marker. A denied one shows none.
func (b *backend) hasEntry(ctx context.Context, key string) (bool, error) {
	out, err := send(ctx, b, readAction(""), (*s3.Client).HeadObject, &s3.HeadObjectInput{Bucket: &b.bucket, Key: &key})
	if (err == nil && out.ETag != nil) || refusalOf(err).header.Get("X-Amz-Delete-Marker") == "true" {
		return true, nil
	}
	return false, onlyPassing(ctx, err)
}

// folderChecks remembers the folders that have passed a check, so that the writes
// of a tree make one request for each.
type folderChecks struct {
	mu     sync.Mutex
	byName map[string]*folderCheck
}

type folderCheck struct {
	began  time.Time
	done   chan struct{}
	passed bool
}

// once runs the check, unless the folder has passed it or is just passing it.
func (f *folderChecks) once(ctx context.Context, name string, check func(context.Context, string) error) error {
	c, first := f.begin(name)
	if !first {
		select {
		case <-c.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		if c.passed {
			return nil
		}
		return check(ctx, name) // the failure may have been the other caller's own
	}
	defer close(c.done)
	if err := check(ctx, name); err != nil {
		f.forget(name)
		return err
	}
	c.passed = true
	return nil
}

func (f *folderChecks) begin(name string) (c *folderCheck, first bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.byName[name]; c != nil && time.Since(c.began) < folderMemory {
		return c, false
	}
	if f.byName == nil || len(f.byName) == maxFolders {
		f.byName = map[string]*folderCheck{}
	}
	c = &folderCheck{began: time.Now(), done: make(chan struct{})}
	f.byName[name] = c
	return c, true
}

func (f *folderChecks) forget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.byName, name)
}
