package s3fs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// reply is a canned answer. header holds names and values in turn.
func reply(status int, body string, header ...string) *http.Response {
	resp := &http.Response{StatusCode: status, Header: http.Header{"X-Amz-Request-Id": {"1"}}, Body: io.NopCloser(strings.NewReader(body))}
	for i := 0; i < len(header); i += 2 {
		resp.Header.Set(header[i], header[i+1])
	}
	return resp
}

// scripted is a backend whose requests are answered by a function.
func scripted(bucket string, answer func(*http.Request) *http.Response) *backend {
	client := s3.New(s3.Options{
		BaseEndpoint: aws.String("http://store.invalid"), UsePathStyle: bucket == "bucket",
		Credentials: credentials.NewStaticCredentialsProvider("id", "secret", ""), DisableS3ExpressSessionAuth: aws.Bool(true),
		HTTPClient: smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) { return answer(r), nil }),
	})
	return newBackend(client, bucket, "s3://"+bucket, newConfig(nil))
}

func answering(status int, body string, header ...string) *backend {
	return scripted("bucket", func(*http.Request) *http.Response { return reply(status, body, header...) })
}

func errorXML(code, message string) string {
	return "<Error><Code>" + code + "</Code><Message>" + message + "</Message></Error>"
}

const twoEntries = `<?xml version="1.0" encoding="UTF-8"?>
<s:ListVersionsResult xmlns:s="http://s3.amazonaws.com/doc/2006-03-01/"><s:IsTruncated>false</s:IsTruncated>
  <!-- a > b -->
  <s:DeleteMarker><s:Key>a&amp;<![CDATA[<b>&amp;]]>&#x1;+%41</s:Key><s:VersionId>2</s:VersionId><s:IsLatest>true</s:IsLatest>
    <s:Owner><s:Key>not the key</s:Key></s:Owner></s:DeleteMarker>
  <s:Version><s:Key>c</s:Key><s:VersionId>1</s:VersionId><s:IsLatest>false</s:IsLatest><s:ETag>&quot;e&#34;</s:ETag>
    <s:Size>3</s:Size><s:LastModified>2026-03-04T05:06:07.000Z</s:LastModified><s:New a='>'/></s:Version>
</s:ListVersionsResult>`

func TestListingTakesEntitiesCDATAAndNamespaces(t *testing.T) {
	page, err := answering(200, twoEntries).List(t.Context(), driver.ListRequest{Versions: true})
	require.NoError(t, err)
	assert.Equal(t, driver.Page{Entries: []driver.Entry{
		{Key: "a&<b>&amp;\x01+%41", VersionID: "2", Current: true, DeleteMarker: true},
		{Key: "c", VersionID: "1", ETag: `"e"`, Checksum: `"e"`, Size: 3, ModTime: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)},
	}}, page)
}

func TestCutOrGarbledListingIsNeverAShortPage(t *testing.T) {
	bodies := []string{"<html>hello</html>", "<ListVersionsResult/>", twoEntries + twoEntries, twoEntries + "x", errorXML("InternalError", "")}
	for n := range len(twoEntries) {
		bodies = append(bodies, twoEntries[:n])
	}
	for old, garbled := range map[string]string{
		">false</s:IsT": ">fxlse</s:IsT", ">true<": "><", "<s:Version>": "xs:Version>", "</s:Size>": "</s:Sxze>", ">3<": ">-3<",
		">c<": ">\x00<", "<s:Key>c</s:Key>": "", "&quot;": "&quxt;", "2026-03": "2026-x3", "+%41": "\xff",
	} {
		bodies = append(bodies, strings.Replace(twoEntries, old, garbled, 1))
	}
	for _, body := range bodies {
		_, err := answering(200, body).List(t.Context(), driver.ListRequest{Versions: true})
		require.ErrorIs(t, err, vfs.ErrTransient, body)
	}
}

func TestTruncatedPageSaysWhereToGoOn(t *testing.T) {
	const version = "<Version><Key>a+b%21</Key><VersionId>v</VersionId></Version>"
	for _, c := range []struct {
		name, page string
		versions   bool
		want       string // the next request's markers; empty for an error
	}{
		{"MinIO's cache", version + "<NextKeyMarker>a+b%21%5Bminio_cache:x]</NextKeyMarker><EncodingType>url</EncodingType>", true, "a b![minio_cache:x] v"},
		{"markers beyond the page", version + "<NextKeyMarker>z</NextKeyMarker><NextVersionIdMarker>w</NextVersionIdMarker>", true, "a+b%21 v"},
		{"only markers", "<NextKeyMarker>z</NextKeyMarker><NextVersionIdMarker>w+</NextVersionIdMarker>", true, "z w+"},
		{"no markers", version, true, "a+b%21 v"},
		{"no version marker", version + "<NextKeyMarker>a+b%21</NextKeyMarker>", true, "a+b%21 v"},
		{"ends in a folder", version + "<CommonPrefixes><Prefix>z/</Prefix></CommonPrefixes>", true, "z/ "},
		{"token", "<NextContinuationToken>t+</NextContinuationToken>", false, " t+"},
		{"no token", "<Contents><Key>k</Key></Contents>", false, "k "},
		{"nothing", "", true, ""},
		{"nothing plain", "", false, ""},
	} {
		var markers string
		b := scripted("bucket", func(r *http.Request) *http.Response {
			q := r.URL.Query()
			markers = q.Get("key-marker") + q.Get("start-after") + " " + q.Get("version-id-marker") + q.Get("continuation-token")
			return reply(200, "<ListBucketResult><IsTruncated>true</IsTruncated>"+c.page+"</ListBucketResult>")
		})
		page, err := b.List(t.Context(), driver.ListRequest{Versions: c.versions})
		if c.want == "" {
			require.ErrorIs(t, err, vfs.ErrTransient, c.name)
			continue
		}
		require.NoError(t, err, c.name)
		_, err = b.List(t.Context(), driver.ListRequest{Versions: c.versions, Cursor: page.Next, StartAfter: "a"})
		require.NoError(t, err, c.name)
		assert.Equal(t, c.want, markers, c.name)
	}
}

func TestBatchReplyConfirmsOnlyWhatItClearlyNames(t *testing.T) {
	data, marker, null := driver.Entry{Key: "k", VersionID: "1"}, driver.Entry{Key: "k", VersionID: "1", DeleteMarker: true}, driver.Entry{Key: "k"}
	deleted := func(fields string) string { return "<Deleted><Key>k</Key>" + fields + "</Deleted>" }
	refused := func(fields, code, message string) string {
		return strings.Replace(errorXML(code, message), "<Code>", "<Key>k</Key>"+fields+"<Code>", 1)
	}
	const id, isMarker = "<VersionId>1</VersionId>", "<DeleteMarker>true</DeleteMarker>"
	unconfirmed := errors.New("unconfirmed")
	for _, c := range []struct {
		name  string
		entry driver.Entry
		reply string
		want  error
	}{
		{"named", data, deleted(id), nil},
		{"marker on AWS", marker, deleted(id + isMarker + "<DeleteMarkerVersionId>1</DeleteMarkerVersionId>"), nil},
		{"marker on MinIO", marker, deleted(id), nil},
		{"marker on SeaweedFS", marker, deleted(isMarker + "<DeleteMarkerVersionId>1</DeleteMarkerVersionId>"), nil},
		{"null on SeaweedFS", null, deleted(""), nil},
		{"left out", data, "", unconfirmed},
		{"no ID", data, deleted(""), unconfirmed},
		{"other ID", data, deleted("<VersionId>2</VersionId>"), unconfirmed},
		{"marker added", data, deleted(id + isMarker), unconfirmed},
		{"marker added over null", null, deleted(isMarker + "<DeleteMarkerVersionId>null</DeleteMarkerVersionId>"), unconfirmed},
		{"marker added over a marker", marker, deleted(id + isMarker + "<DeleteMarkerVersionId>9</DeleteMarkerVersionId>"), unconfirmed},
		{"unknown ID", data, refused(id, "NoSuchVersion", ""), unconfirmed},
		{"refused and deleted", data, refused(id, "InternalError", "") + deleted(id), vfs.ErrTransient},
		{"refused without an ID", data, refused("", "SlowDown", ""), vfs.ErrThrottled},
		{"locked on Ceph", data, refused(id, "AccessDenied", "forbidden by object lock"), vfs.ErrLocked},
		{"denial that quotes a key", data, refused(id, "AccessDenied", "User is not authorized to perform it on: worm protected"), fs.ErrPermission},
		{"not XML's to carry", driver.Entry{Key: "k\x01"}, "<Deleted><Key>k\uFFFD</Key></Deleted>", errors.ErrUnsupported},
	} {
		b := answering(200, "<DeleteResult><Deleted><Key>other</Key><VersionId>7</VersionId></Deleted>"+c.reply+"</DeleteResult>")
		results, err := b.Delete(t.Context(), driver.DeleteRequest{Permanent: true, Entries: []driver.Entry{c.entry, {Key: "other", VersionID: "7"}}})
		require.NoError(t, err, c.name)
		got := results[0].Err
		if results[0].Unconfirmed {
			got = unconfirmed
		}
		assert.ErrorIs(t, got, c.want, c.name)
		assert.Zero(t, results[1], c.name)
	}
}

func TestFileThatTheListingLeavesOutIsNotMissing(t *testing.T) {
	b := answering(200, "<ListVersionsResult><IsTruncated>true</IsTruncated><Version><Key>db.a</Key></Version></ListVersionsResult>", "ETag", `"e"`)
	_, err := b.List(t.Context(), driver.ListRequest{Prefix: "db", Exact: true, Versions: true, Limit: 1})
	assert.ErrorContains(t, err, "leaves it out")
}

func TestSeaweedFSIsNotTrustedToListFilesInKeyOrder(t *testing.T) {
	b := answering(200, "<ListBucketResult><IsTruncated>true</IsTruncated><Contents><Key>db.a</Key></Contents></ListBucketResult>",
		"Server", "SeaweedFS 30GB 4.18", "ETag", `"e"`, "Content-Length", "1")
	page, err := b.List(t.Context(), driver.ListRequest{Prefix: "db", Exact: true})
	require.NoError(t, err)
	assert.Equal(t, "db", page.Entries[0].Key)

	_, err = b.List(t.Context(), driver.ListRequest{StartAfter: "a"})
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestNotFoundFromAWebServerIsNotAMissingFile(t *testing.T) {
	for _, body := range []string{"", "404 page not found", "<html><body>Not Found</body></html>"} {
		_, err := answering(404, body, "Content-Type", "text/html").Stat(t.Context(), driver.StatRequest{Key: "k"})
		assert.Contains(t, errs.Describe(err), "; check the endpoint")
		assert.NotErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestErrorsShowNoCredentialAndNoControlCharacter(t *testing.T) {
	for _, code := range []string{"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "AuthorizationHeaderMalformed"} {
		_, _, err := answering(400, errorXML(code, "AKIASECRET")).Read(t.Context(), driver.ReadRequest{Key: "k"})
		require.ErrorContains(t, err, code)
		assert.NotContains(t, err.Error(), "AKIASECRET")
	}
	_, _, err := answering(400, errorXML("Odd", "a\nb")).Read(t.Context(), driver.ReadRequest{Key: "k"})
	assert.EqualError(t, err, `"Odd: a\nb"`)
}

func TestEmptyAnswerToACopyIsNoSuccess(t *testing.T) {
	err := direct.Copy(t.Context(), answering(200, " "), direct.Restore{From: driver.Entry{Key: "k", VersionID: "1"}})
	assert.ErrorIs(t, err, vfs.ErrTransient)
}

func TestFailedConditionInsideA200MeansThatTheFileExists(t *testing.T) {
	b := answering(200, errorXML("PreconditionFailed", ""))
	u := &upload{object: b.objectAt("k", true, nil), backend: b, id: aws.String("1")}
	assert.ErrorIs(t, u.complete(t.Context()), fs.ErrExist)
}

// With WriteTo, the SDK's closing of the body makes net/http cut a quick reply.
func TestRequestBodiesHideTheirWriteTo(t *testing.T) {
	b := scripted("bucket", func(r *http.Request) *http.Response {
		assert.NotImplements(t, (*io.WriterTo)(nil), r.Body)
		return reply(200, "<DeleteResult/>")
	})
	_, err := b.Delete(t.Context(), driver.DeleteRequest{Entries: []driver.Entry{{Key: "a"}, {Key: "b"}}})
	assert.NoError(t, err)
}

func TestOtherVersionOrRangeIsNotPassedOff(t *testing.T) {
	_, _, err := answering(200, "new", "X-Amz-Version-Id", "2", "Content-Length", "3").
		Read(t.Context(), driver.ReadRequest{Key: "k", VersionID: "1"})
	assert.ErrorIs(t, err, errors.ErrUnsupported)

	from2 := driver.ReadRequest{Key: "k", Offset: 2}
	_, _, err = answering(206, "123", "Content-Range", "bytes 1-3/4").Read(t.Context(), from2)
	assert.ErrorIs(t, err, vfs.ErrTransient)

	body, _, err := answering(200, "0123", "Content-Length", "4").Read(t.Context(), from2)
	require.NoError(t, err)
	data, err := io.ReadAll(body)
	require.NoError(t, err)
	assert.Equal(t, "23", string(data), "from a server that ignores ranges")
}

func TestEventHoldCountsAsAHold(t *testing.T) {
	b := scripted("bucket", func(r *http.Request) *http.Response {
		if r.URL.Query().Has("retention") {
			return reply(200, "<Retention><Mode>GOVERNANCE</Mode><EventHold>ON</EventHold></Retention>")
		}
		return reply(404, errorXML("NoSuchObjectLockConfiguration", ""))
	})
	lock, err := b.ReadLock(t.Context(), driver.StatRequest{Key: "k"})
	require.NoError(t, err)
	assert.Equal(t, vfs.Lock{Mode: vfs.Governance, LegalHold: true}, lock)
}

func TestRegionIsFoundWhereNoHeaderNamesIt(t *testing.T) {
	for name, refuse := range map[string]func(*http.Request) *http.Response{
		"in the message": func(*http.Request) *http.Response {
			return reply(400, errorXML("AuthorizationHeaderMalformed", "the region 'us-east-1' is wrong; expecting 'eu-west-3'"))
		},
		"in a denied look-up": func(r *http.Request) *http.Response {
			if r.Method == http.MethodHead {
				return reply(403, "", "X-Amz-Bucket-Region", "eu-west-3")
			}
			return reply(301, errorXML("PermanentRedirect", ""))
		},
	} {
		b := scripted("bucket", func(r *http.Request) *http.Response {
			if strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/") {
				return reply(200, twoEntries)
			}
			return refuse(r)
		})
		_, err := b.List(t.Context(), driver.ListRequest{Versions: true})
		assert.NoError(t, err, name)
	}
}

func TestDirectoryBucketIsAPlainStore(t *testing.T) {
	var sent []string
	b := scripted("data--use1-az4--x-s3", func(r *http.Request) *http.Response {
		sent = append(sent, fmt.Sprint(r.Method, " ", r.URL.Query().Get("versionId"), r.Header.Get("Content-Md5")))
		return reply(200, "", "ETag", `"e"`, "Content-Length", "0")
	})
	p := b.path("k")
	assert.False(t, vfs.IsVersioned(p))
	assert.False(t, b.Traits().Seeks)
	require.NoError(t, p.WriteFile(t.Context(), strings.NewReader("x")))
	require.NoError(t, p.RemoveAllVersions(t.Context()))
	assert.Equal(t, []string{"PUT ", "HEAD ", "DELETE "}, sent)
}

func TestPartsHoldHundredsOfGiBInBoundedMemory(t *testing.T) {
	var total int64
	for n := 1; n <= maxParts; n++ {
		size, buffers := planParts(defaultPartSize, 0).part(n)
		limit := int64(128 << 20)
		if total += size; total <= 20<<30 {
			limit = 32 << 20
		}
		require.LessOrEqual(t, size*int64(buffers), limit)
	}
	assert.EqualValues(t, 492, total>>30)
}

func TestStreamBeyondTheLastPartFailsAndIsAborted(t *testing.T) {
	var last string
	b := scripted("bucket", func(r *http.Request) *http.Response {
		if r.Method != http.MethodPut {
			last = r.Method
		}
		return reply(200, "<R><UploadId>u</UploadId><ETag>e</ETag></R>", "ETag", `"e"`)
	})
	b.config.partSize, b.config.maxParts = 2, 10
	write := func(size int) error {
		return second(b.Write(t.Context(), driver.WriteRequest{Key: "k", Size: -1, Body: strings.NewReader(strings.Repeat("x", size))}))
	}
	assert.NoError(t, write(20))
	_, option := errs.HintOf(write(21))
	assert.Equal(t, "s3fs.WithPartSize", option)
	assert.Equal(t, http.MethodDelete, last)
}
