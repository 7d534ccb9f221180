package s3fs_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// unpacker is a proxy that unpacks a gzip-encoded object, as Cloudflare does.
type unpacker struct {
	always     bool // also for a client that accepts gzip
	headLength bool // a HEAD keeps the stored length
	ownLength  bool // replies have the unpacked length
}

// behind stores a compressed "k" behind the proxy, and returns the stored bytes.
func (f *folder) behind(u unpacker) string {
	text := strings.Repeat("a line of a log\n", 1000)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	f.NoError(errOf(io.WriteString(w, text)))
	f.NoError(w.Close())
	f.seed(s3test.Version{Key: "k", Body: packed.Bytes(), Header: http.Header{"Content-Encoding": {"gzip"}}})
	f.server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
	f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
		resp, err := next.Do(r)
		if err != nil || resp.Header.Get("Content-Encoding") != "gzip" || !u.always && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			return resp, err
		}
		resp.Header.Del("Content-Encoding")
		resp.Header.Set("ETag", "W/"+resp.Header.Get("ETag"))
		if u.ownLength {
			resp.Header.Set("Content-Length", strconv.Itoa(len(text)))
		} else if r.Method == http.MethodGet || !u.headLength {
			resp.Header.Del("Content-Length")
		}
		err = resp.Body.Close()
		resp.Body = io.NopCloser(strings.NewReader(text))
		return resp, err
	}, s3fs.WithOpaqueETags()) // so that only the lengths tell
	return packed.String()
}

func TestObjectThatAProxyUnpacksIsReadAsItIsStored(t *testing.T) {
	for _, u := range []unpacker{{}, {headLength: true}, {ownLength: true}} {
		simulate(t, s3test.Versioned, func(f *folder) {
			stored := f.behind(u)
			got, err := f.read("k")
			f.NoError(err)
			f.Equal(stored, got)
			info, err := f.at("k").Stat(f.ctx)
			f.NoError(err)
			f.EqualValues(len(stored), info.Size)
			to := memfs.New("m", memfs.WithVersions())
			f.NoError(errOf(mirror.Sync(f.ctx, f.dir, to.Join("t"), mirror.Options{History: true})))
			copied, err := to.Join("t/k").ReadFile(f.ctx)
			f.NoError(err)
			f.Equal(stored, string(copied))
		})
	}
}

func TestMissingOrExceededLengthIsAnError(t *testing.T) {
	for want, u := range map[string]unpacker{
		"does not tell the file's length": {always: true},
		"sends more than":                 {always: true, headLength: true},
	} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.behind(u)
			f.ErrorContains(errOf(f.read("k")), want)
			to := memfs.New("m")
			f.ErrorContains(errOf(vfs.Copy(f.ctx, f.at("k"), to.Join("k"))), want)
			f.Empty(to.Dump())
		})
	}
}

func TestFileThatOpensWithAnotherSizeThanItIsListedWithIsNotCopied(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.behind(unpacker{always: true, ownLength: true})
		to := memfs.New("m")
		f.ErrorContains(errOf(mirror.Sync(f.ctx, f.dir, to.Join("t"), mirror.Options{})), "and serves it with 16000")
		f.Empty(to.Dump())
	})
}

func TestEmptyFileNeedsNoLength(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "")
		f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
			resp, err := next.Do(r)
			if err == nil {
				resp.Header.Del("Content-Length")
			}
			return resp, err
		})
		f.NoError(errOf(f.at("k").ReadFile(f.ctx)))
	})
}

func TestFramingOfAnUploadIsNotCopiedAsAnEncoding(t *testing.T) {
	for stored, want := range map[string]string{"aws-chunked": "", "aws-chunked, gzip": "gzip", "gzip,aws-chunked": "gzip", "br": "br"} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.seed(s3test.Version{Key: "k", Body: []byte("x"), Header: http.Header{"Content-Encoding": {stored}}})
			sent := map[string]string{}
			f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
				sent[r.Op] = r.HTTP.Header.Get("Content-Encoding")
				if r.Op == "CopyObject" {
					fault.Code = "NotImplemented"
				}
				return fault
			}})
			f.NoError(errOf(vfs.Copy(f.ctx, f.at("k"), f.at("copy"))))
			f.Equal([]string{want, want}, []string{sent["CopyObject"], sent["PutObject"]}, stored)
		})
	}
}

func TestTaggedFileIsCopiedToAStoreThatRefusesTheHeader(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.seed(s3test.Version{Key: "k", Body: []byte("x"), Header: http.Header{"X-Amz-Tagging": {"a=b"}}})
		f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.Op == "CopyObject" {
				return s3test.Fault{Code: "NotImplemented"}
			}
			if r.HTTP.Header.Get("X-Amz-Tagging") != "" {
				return s3test.Fault{Code: "InvalidArgument", Message: "Unsupported header 'x-amz-tagging' received for this API call."}
			}
			return s3test.Fault{}
		}})
		result, err := vfs.Copy(f.ctx, f.at("k"), f.at("copy"))
		f.NoError(err)
		f.Equal([]string{"tags"}, result.Dropped)
		f.Equal("x", f.content("copy"))
	})
}
