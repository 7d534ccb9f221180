package s3fs

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// bare is a reply with no header of S3's.
func bare(status int, body string, header ...string) *http.Response {
	resp := reply(status, body, header...)
	resp.Header.Del("X-Amz-Request-Id")
	return resp
}

func second[T any](_ T, err error) error { return err }

func TestWebServersAnswerIsNoSuccess(t *testing.T) {
	const page = "<!DOCTYPE html><html><body><p>Welcome</p></body></html>"
	for site, header := range map[string][]string{
		page:          {"Content-Type", "text/html; charset=utf-8"},
		page + "\n":   {"Content-Type", "text/html", "ETag", `"5f3e1a2b-264"`, "Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT"},
		`{"ok":true}`: {"Content-Type", "application/json"},
		"<status/>":   {"Content-Type", "application/xml"},
		"healthy":     nil,
		"":            nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, data := t.Context(), strings.NewReader("x")
			b := scripted("bucket", func(*http.Request) *http.Response { return bare(200, site, header...) })
			p := b.path("k")
			for op, err := range map[string]error{
				"write":      p.WriteFile(ctx, data),
				"create":     p.CreateFile(ctx, data),
				"stream":     second(b.Write(ctx, driver.WriteRequest{Key: "k", Size: -1, Body: data})),
				"remove":     p.Remove(ctx),
				"purge":      p.RemoveAllVersions(ctx),
				"stat":       second(p.Stat(ctx)),
				"read":       second(p.ReadFile(ctx)),
				"list":       second(p.ReadDir(ctx)),
				"batch":      second(b.Delete(ctx, driver.DeleteRequest{Entries: []driver.Entry{{Key: "a"}, {Key: "b"}}})),
				"copy":       direct.Copy(ctx, b, direct.Restore{From: driver.Entry{Key: "k"}}),
				"versioning": second(b.VersioningEnabled(ctx)),
				"has locks":  second(vfs.HasLocks(ctx, p)),
				"read lock":  second(vfs.ReadLock(ctx, p, "")),
				"hold":       vfs.SetLegalHold(ctx, p, "", true),
				"retain":     vfs.SetRetention(ctx, p, "", vfs.Governance, time.Now().Add(time.Hour)),
			} {
				assert.ErrorContains(t, err, "an S3 server", "%s on %q", op, site)
				assert.NotErrorIs(t, err, fs.ErrNotExist)
			}
		})
	}
}

func TestStoreWithoutAmazonsHeadersIsAccepted(t *testing.T) {
	const md5 = `"166248a6129a1e4370d20adc2d4c23f3"`
	b := scripted("bucket", func(r *http.Request) *http.Response {
		switch {
		case r.URL.Query().Has("versioning"):
			return bare(200, `<?xml version="1.0"?><VersioningConfiguration/>`)
		case r.Method == http.MethodDelete:
			return bare(204, "", "Content-Type", "text/html")
		case r.Method == http.MethodPut:
			return bare(200, "", "Content-Type", "text/html", "ETag", md5)
		}
		return bare(200, "<html>", "Content-Type", "text/html", "ETag", md5, "Content-Length", "6")
	})
	p := b.path("k")
	assert.NoError(t, p.WriteFile(t.Context(), strings.NewReader("<html>")))
	assert.NoError(t, second(p.ReadFile(t.Context())))
	assert.NoError(t, p.Remove(t.Context()))
	assert.NoError(t, second(b.VersioningEnabled(t.Context())))
}

func TestPageOrErrorUnderS3sHeadersIsNoSuccess(t *testing.T) {
	for body, want := range map[string]string{"<html>hello</html>": "an S3 server", errorXML("AccessDenied", ""): "permission denied"} {
		p := answering(200, body, "ETag", `"e"`).path("k")
		assert.ErrorContains(t, p.WriteFile(t.Context(), strings.NewReader("x")), want)
		assert.ErrorContains(t, p.Remove(t.Context()), want)
	}
}

func TestEventHoldIsNeitherReportedReleasedNorDropped(t *testing.T) {
	var sent []byte
	b := scripted("bucket", func(r *http.Request) *http.Response {
		switch {
		case r.Method == http.MethodPut:
			sent, _ = io.ReadAll(r.Body)
			return reply(200, "")
		case r.URL.Query().Has("retention"):
			return reply(200, "<Retention><Mode>GOVERNANCE</Mode><EventHold>ON</EventHold><EventHoldDuration><Days>7</Days></EventHoldDuration></Retention>")
		}
		return reply(403, errorXML("AccessDenied", ""))
	})
	err := vfs.SetLegalHold(t.Context(), b.path("k"), "", false)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorContains(t, err, "event hold")

	require.NoError(t, vfs.SetRetention(t.Context(), b.path("k"), "", vfs.Governance, time.Now().Add(time.Hour)))
	assert.Contains(t, string(sent), "<EventHold>ON</EventHold><EventHoldDuration><Days>7</Days>")
}

func TestDirectoryBucketsWritesCarryACRC32(t *testing.T) {
	for _, bucket := range []string{"data--use1-az4--x-s3", "point--use1-az4--xa-s3"} {
		var sums []string
		b := scripted(bucket, func(r *http.Request) *http.Response {
			sum := r.Header.Get("X-Amz-Checksum-Crc32")
			if r.URL.Query().Has("uploadId") && r.Method == http.MethodPost {
				body, _ := io.ReadAll(r.Body)
				assert.Contains(t, string(body), "<ChecksumCRC32>jNwWgw==</ChecksumCRC32>")
			} else {
				sums = append(sums, sum+r.Header.Get("X-Amz-Checksum-Algorithm")+r.Header.Get("Content-Md5"))
			}
			return reply(200, "<R><UploadId>u</UploadId><ETag>e</ETag></R>", "ETag", `"e"`, "X-Amz-Checksum-Crc32", sum)
		})
		assert.False(t, b.Traits().Versioned, bucket)
		require.NoError(t, b.path("k").WriteFile(t.Context(), strings.NewReader("x")))
		b.config.partSize = 1
		require.NoError(t, second(b.Write(t.Context(), driver.WriteRequest{Key: "k", Size: -1, Body: strings.NewReader("x")})))
		assert.Equal(t, []string{"jNwWgw==", "CRC32", "jNwWgw=="}, sums)
	}
}

func TestBareDenialFromAWSSuggestsRequesterPays(t *testing.T) {
	for message, want := range map[string]bool{"Access Denied": true, "User: u is not authorized to perform: s3:DeleteObject": false} {
		err := answering(403, errorXML("AccessDenied", message), "Server", "AmazonS3").path("k").Remove(t.Context())
		assert.Equal(t, want, strings.Contains(err.Error(), "requester_pays=true"), err)
	}
}
