package gcstest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	raw "google.golang.org/api/storage/v1"
)

func describe(_ call, b *bucket, o *Object) (reply, *refusal) { return jsonReply(b.resource(o)), nil }

func (b *bucket) resource(o *Object) *raw.Object {
	r := &raw.Object{
		Bucket: b.name, Name: o.Name, Generation: o.Generation, Metageneration: o.Metageneration, Size: uint64(len(o.Data)),
		TimeCreated: stamp(o.Created), Updated: stamp(o.updated), TimeDeleted: stamp(o.Deleted), Md5Hash: o.md5, Crc32c: o.crc,
		ContentType: o.ContentType, ContentEncoding: o.ContentEncoding, ContentLanguage: o.ContentLanguage,
		ContentDisposition: o.ContentDisposition, CacheControl: o.CacheControl, Metadata: o.Metadata, StorageClass: o.StorageClass,
		TemporaryHold: o.TemporaryHold, EventBasedHold: o.EventBasedHold,
	}
	if o.KMSKey != "" {
		r.KmsKeyName = o.KMSKey + keyVersions + "1"
	}
	if o.RetentionMode != "" {
		r.Retention = &raw.ObjectRetention{Mode: o.RetentionMode, RetainUntilTime: stamp(o.RetainUntil)}
	}
	if !o.EventBasedHold {
		r.RetentionExpirationTime = stamp(b.expiry(o))
	}
	return r
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func download(c call, _ *bucket, o *Object) (reply, *refusal) {
	rep := reply{status: http.StatusOK, body: o.Data, header: http.Header{
		"Content-Type":      {o.ContentType},
		"Last-Modified":     {o.Created.Format(http.TimeFormat)},
		"X-Goog-Generation": {strconv.FormatInt(o.Generation, 10)},
		"X-Goog-Hash":       {"crc32c=" + o.crc, "md5=" + o.md5},
	}}
	if o.ContentEncoding != "" {
		rep.header.Set("X-Goog-Stored-Content-Encoding", o.ContentEncoding)
		if o.ContentEncoding == "gzip" && !strings.Contains(c.Header.Get("Accept-Encoding"), "gzip") {
			return transcode(rep)
		}
		rep.header.Set("Content-Encoding", o.ContentEncoding)
	}
	first, last := 0, len(o.Data)-1
	if n, _ := fmt.Sscanf(c.Header.Get("Range"), "bytes=%d-%d", &first, &last); n > 0 {
		if last = min(last, len(o.Data)-1); first < 0 || first > last {
			return reply{}, &refusal{http.StatusRequestedRangeNotSatisfiable, "requestedRangeNotSatisfiable", "The requested range cannot be satisfied."}
		}
		rep.status, rep.body = http.StatusPartialContent, o.Data[first:last+1]
		rep.header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, len(o.Data)))
	}
	return rep, nil
}

// transcode sends the whole object decompressed, whatever range was asked for.
func transcode(rep reply) (reply, *refusal) {
	r, err := gzip.NewReader(bytes.NewReader(rep.body))
	if err == nil {
		rep.body, err = io.ReadAll(r)
	}
	if err != nil {
		return reply{}, invalid("The object is not gzip data")
	}
	return rep, nil
}
