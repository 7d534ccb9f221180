package gcsfs

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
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

// Read looks the object up and then downloads that generation. A download alone
// lacks part of the Info, and for a public object may come from a stale cache.
func (b *backend) Read(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	// The next attempt's look-up finds out what became of a generation that has just gone.
	asked := request{name: "objects.get", key: req.Key, needs: permGet, notFound: driver.ErrTransient}
	var info driver.Info
	var err error
	if req.Of != nil {
		info = *req.Of
		asked.notFound = driver.ErrChanged
	} else if info, err = b.Stat(ctx, driver.StatRequest{Key: req.Key, VersionID: req.VersionID}); err != nil {
		return nil, driver.Info{}, err
	}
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
	return &download{r, func(err error) error { return b.classify(ctx, asked, err) }}, info, nil
}

// download classifies failures of the requests by which the SDK resumes a cut transfer.
type download struct {
	io.ReadCloser
	classify func(error) error
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, d.classify(err)
}
