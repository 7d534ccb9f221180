package gcsfs

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Stat(ctx context.Context, req driver.StatRequest) (driver.Info, error) {
	attrs, err := b.attrs(ctx, req.Key, req.VersionID)
	if err != nil {
		return driver.Info{}, err
	}
	return b.info(attrs), nil
}

func (b *backend) attrs(ctx context.Context, key, versionID string) (*storage.ObjectAttrs, error) {
	o, err := b.object(key, versionID)
	if err != nil {
		return nil, err
	}
	attrs, err := send(ctx, b, request{name: "objects.get", key: key, needs: permGet}, o.Attrs)
	if err == nil && (attrs == nil || attrs.Generation <= 0 || attrs.Name != key) {
		return nil, errGarbled()
	}
	return attrs, err
}

func (b *backend) info(attrs *storage.ObjectAttrs) driver.Info {
	e := b.entry(attrs)
	info := driver.Info{
		Size: e.Size, ModTime: e.ModTime, ETag: e.ETag, VersionID: e.VersionID, StorageClass: e.StorageClass,
		ContentType: attrs.ContentType, Metadata: make(map[string]string, len(attrs.Metadata)),
		Checksums: checksums(attrs), Encryption: driver.Builtin, KMSKey: keyOf(attrs),
		Lock: cloud.Running(lockOf(attrs), time.Now()),
		Headers: driver.Headers{
			CacheControl: attrs.CacheControl, ContentDisposition: attrs.ContentDisposition,
			ContentEncoding: attrs.ContentEncoding, ContentLanguage: attrs.ContentLanguage,
		},
	}
	if info.KMSKey != "" {
		info.Encryption = driver.UserKey
	}
	// GCS keeps the case of names. Of two that differ only in it, the lower-case one wins.
	for name, value := range attrs.Metadata {
		lower := strings.ToLower(name)
		if _, taken := attrs.Metadata[lower]; !taken || name == lower {
			info.Metadata[lower] = value
		}
	}
	if !attrs.CustomTime.IsZero() {
		info.Extras = append(info.Extras, "custom time")
	}
	if len(info.Metadata) < len(attrs.Metadata) {
		info.Extras = append(info.Extras, copying.Metadata)
	}
	return info
}

// checksums are of the stored bytes, which are the only ones that Read gives.
func checksums(attrs *storage.ObjectAttrs) driver.Checksums {
	sums := driver.Checksums{MD5: hex.EncodeToString(attrs.MD5)}
	// The SDK gives zero for one that the server left out, as it does under a customer's key.
	if attrs.CRC32C != 0 {
		sums.CRC32C = fmt.Sprintf("%08x", attrs.CRC32C)
	}
	return sums
}

// Read looks the object up, and downloads that generation. A download alone lacks part
// of the Info, and for a public object may come from a stale cache.
func (b *backend) Read(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	if req.Of != nil {
		return b.readKnown(ctx, req, *req.Of, driver.ErrChanged)
	}
	// The two go side by side, since the download nearly always has the right generation.
	var info driver.Info
	var early *storage.Reader
	lookUp := func(ctx context.Context) (err error) {
		info, err = b.Stat(ctx, driver.StatRequest{Key: req.Key, VersionID: req.VersionID})
		return err
	}
	err := retry.Beside(ctx, lookUp, func(ctx context.Context) { early = b.tryDownload(ctx, req) })
	if early != nil {
		asStored := info.Headers.ContentEncoding == "" && !early.Attrs.Decompressed
		if err == nil && asStored && formatGeneration(early.Attrs.Generation) == info.ETag && req.Offset < info.Size {
			return b.newDownload(ctx, early, reading(req.Key, driver.ErrTransient)), info, nil
		}
		_ = early.Close()
	}
	if err != nil {
		return nil, driver.Info{}, err
	}
	// The next attempt's look-up finds out what became of a generation that has just gone.
	return b.readKnown(ctx, req, info, driver.ErrTransient)
}

func reading(key string, notFound error) request {
	return request{name: "objects.get", key: key, needs: permGet, notFound: notFound}
}

// tryDownload returns nil if it fails. The look-up or the next download then tells why.
func (b *backend) tryDownload(ctx context.Context, req driver.ReadRequest) *storage.Reader {
	o, err := b.object(req.Key, req.VersionID)
	if err != nil {
		return nil
	}
	r, _ := send(ctx, b, reading(req.Key, fs.ErrNotExist), func(ctx context.Context) (*storage.Reader, error) {
		return o.NewRangeReader(ctx, req.Offset, cmp.Or(req.Length, -1))
	})
	return r
}

// readKnown downloads the generation that info describes. gone is the kind of error if
// that no longer exists.
func (b *backend) readKnown(ctx context.Context, req driver.ReadRequest, info driver.Info, gone error) (io.ReadCloser, driver.Info, error) {
	asked := reading(req.Key, gone)
	if req.Offset >= info.Size {
		return http.NoBody, info, nil
	}
	length := req.Length
	if length == 0 || length >= info.Size-req.Offset {
		length = -1 // the SDK verifies the checksum only if no range is named
	}
	o, err := b.object(req.Key, info.ETag) // that is its generation
	if err != nil {
		return nil, driver.Info{}, err
	}
	r, err := send(ctx, b, asked, func(ctx context.Context) (*storage.Reader, error) {
		r, err := o.ReadCompressed(info.Headers.ContentEncoding != "").NewRangeReader(ctx, req.Offset, length)
		if err != nil && strings.Contains(err.Error(), "custom Accept-Encoding headers not allowed") {
			// A client made with storage.WithJSONReads refuses to ask for the stored bytes. Its transport still may.
			return o.NewRangeReader(ctx, req.Offset, length)
		}
		return r, err
	})
	if err != nil {
		return nil, driver.Info{}, err
	}
	if r.Attrs.Decompressed {
		_ = r.Close()
		return nil, driver.Info{}, errs.Hint(errs.New(errors.ErrUnsupported, "the object is stored with gzip encoding, and arrived decompressed"),
			"use a client without storage.WithJSONReads")
	}
	return b.newDownload(ctx, r, asked), info, nil
}

// download classifies failures of the requests by which the SDK resumes a cut transfer.
type download struct {
	io.ReadCloser
	classify func(error) error
}

func (b *backend) newDownload(ctx context.Context, r *storage.Reader, asked request) *download {
	return &download{r, func(err error) error { return b.classify(ctx, asked, err) }}
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, d.classify(err)
}
