package gcsfs

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// preparedCopy is a copy whose source generation has been looked at.
type preparedCopy struct {
	target, owner *backend
	from          *storage.ObjectAttrs
	source        driver.Info
}

func (b *backend) PrepareCopy(ctx context.Context, req driver.CopyRequest) (driver.Copy, driver.Info, error) {
	owner, ok := req.Source.(*backend)
	if !ok {
		return nil, driver.Info{}, errs.New(errors.ErrUnsupported, "the source is not on GCS")
	}
	from, err := owner.attrs(ctx, req.From.Key, req.From.VersionID)
	if err != nil {
		return nil, driver.Info{}, err
	}
	source := owner.info(from)
	if req.From.ETag != "" && req.From.ETag != source.ETag {
		return nil, driver.Info{}, errs.New(driver.ErrChanged, "the file has been written since it was listed")
	}
	return preparedCopy{target: b, owner: owner, from: from, source: source}, source, nil
}

func (c preparedCopy) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	u, err := c.target.newUpload(req)
	if err != nil {
		return driver.Info{}, err
	}
	u.attrs.Metadata = respelled(req.Metadata, c.source.Metadata, c.from.Metadata)
	stored, err := u.rewrite(ctx, c.owner, c.from, req.Progress)
	if err != nil || stored == nil || stored.Generation <= 0 {
		return driver.Info{Extras: c.source.Extras}, err
	}
	return c.target.info(stored), nil
}

// respelled gives the entries that a copy has from its source the names under which they
// are stored, whose case GCS keeps. shown is how an Info has them.
func respelled(metadata, shown, stored map[string]string) map[string]string {
	inherited := func(name string) bool {
		value, asked := metadata[name]
		had, has := shown[name]
		return asked && has && value == had
	}
	all := map[string]string{}
	for name, value := range stored {
		if inherited(strings.ToLower(name)) {
			all[name] = value
		}
	}
	for name, value := range metadata {
		if !inherited(name) {
			all[name] = value
		}
	}
	return all
}

// rewrite takes the content from a generation in owner's bucket.
func (u *upload) rewrite(ctx context.Context, owner *backend, from *storage.ObjectAttrs, progress func()) (*storage.ObjectAttrs, error) {
	c := u.object.CopierFrom(owner.bucket.Object(from.Name).Generation(from.Generation))
	// A rewrite that is given any attribute takes none from its source. That also leaves the locks behind.
	// Object contexts are the exception: GCS copies them unless the request has some.
	c.ObjectAttrs = u.attrs
	c.Name = ""
	c.CustomTime = from.CustomTime
	c.DestinationKMSKeyName = u.attrs.KMSKeyName
	c.KMSKeyName = ""
	asked := u.asked
	asked.name = "objects.rewrite"
	asked.needs = permGet + " and " + asked.needs
	return send(ctx, u.backend, asked, func(ctx context.Context) (*storage.ObjectAttrs, error) {
		var last uint64
		c.ProgressFunc = func(copied, _ uint64) {
			if copied > last {
				last = copied
				progress()
			}
			if c.RewriteToken != "" {
				u.countStep(ctx, asked.name)
			}
		}
		return c.Run(ctx)
	})
}

// writing describes a write or a copy.
func writing(name, key string, ifAbsent bool) request {
	if ifAbsent {
		return request{name: name, key: key, needs: permCreate, unmet: fs.ErrExist}
	}
	return request{name: name, key: key, needs: permCreate + ", and " + permDelete + " to replace a file", unmet: driver.ErrChanged}
}
