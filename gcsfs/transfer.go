package gcsfs

import (
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// maxMetadata is GCS's limit on an object's names and values, in bytes.
const maxMetadata = 8 << 10

func (b *backend) Locate(key string) []driver.Place {
	return []driver.Place{{Protocol: "gs", Service: b.service, Bucket: b.name, Key: key}}
}

func (b *backend) CheckKey(key string) error {
	if strings.ContainsAny(key, "\r\n") || strings.HasPrefix(key, ".well-known/acme-challenge/") {
		return errs.Invalid("a name on GCS cannot hold a line break, or start with .well-known/acme-challenge/")
	}
	_, err := b.object(key, "")
	return err
}

func (b *backend) Fit(o *driver.WriteOptions) {
	copying.DropMetadata(o.Metadata, func(_, value string) bool { return !utf8.ValidString(value) })
	copying.LimitMetadata(o.Metadata, maxMetadata, func(value string) int { return len(value) })
	o.Headers.Expires = ""
	o.Headers.WebsiteRedirect = ""
}
