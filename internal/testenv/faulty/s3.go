package faulty

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// PartSize is the smallest that the library takes for its own uploads to S3.
const PartSize = 5 << 20

const encryptionHeader, kms = "X-Amz-Server-Side-Encryption", "aws:kms"

// Form is how a file is uploaded to S3. In parts or under KMS, its ETag is no MD5.
type Form struct {
	// FirstPart is the size of the first of two parts, if it is within the data.
	FirstPart int
	KMS       bool
	// Checksum stores a CRC32 with a file that is not in parts.
	Checksum bool
}

func newS3(t *testing.T, s Setup, g *Gate, c *clients) Server {
	server := s3test.New(t, s3test.WithoutSocket())
	server.SetLimits(s3test.Limits{PageSize: s.PageSize, MinPartSize: 1})
	server.SetQuirks(s.Quirks)
	server.SetHooks(s3test.Hooks{Delete: func(r s3test.Request) s3test.Fault {
		return s3test.Fault{Code: s3Dialect.refusals[g.refuseEntry(r.Key, r.VersionID)].code}
	}})
	c.wire.Store(&wire{gate: g, server: server, dialect: s3Dialect})
	return func(bucket string) Store { return s3Bucket(t, s, server, c, bucket) }
}

func s3Bucket(t *testing.T, s Setup, server *s3test.Server, c *clients, bucket string) Store {
	kind := s3test.Unversioned
	if s.Locks {
		kind = s3test.ObjectLock
	}
	require.NoError(t, server.CreateBucket(bucket, kind))
	return Store{
		Root: s3fs.New(c.s3, bucket, s3fs.WithPartSize(PartSize)),
		Dump: func() State {
			all, err := server.Versions(bucket, "")
			require.NoError(t, err)
			dump := State{}
			for _, v := range all {
				e := Entry{
					Tag: v.ID, ID: v.ID, Data: string(v.Body), Current: v.Current, Marker: v.DeleteMarker, Written: v.ModTime,
					Lock: vfs.Lock{Mode: vfs.LockMode(strings.ToLower(string(v.LockMode))), RetainUntil: v.RetainUntil, LegalHold: v.LegalHold},
				}
				if v.Size > int64(len(v.Body)) {
					e.Data = direct(server, http.MethodGet, "/"+bucket+"/"+v.Key, "versionId="+v.ID, "", nil).Body.String()
				}
				// The model goes by our clock.
				e.Written, e.Lock.RetainUntil = shift(e.Written, -s.Quirks.ClockSkew), shift(e.Lock.RetainUntil, -s.Quirks.ClockSkew)
				if newer := dump[v.Key]; s.Quirks.FileDates && len(newer) > 0 && newer[len(newer)-1].UndatedNull() && !e.Marker {
					// An earlier null entry, now gone, may have replaced it. The server knows when.
					e.replaced, _ = http.ParseTime(direct(server, http.MethodHead, "/"+bucket+"/"+v.Key, "versionId="+v.ID, "", nil).Header().Get("Last-Modified"))
				}
				dump[v.Key] = append(dump[v.Key], tagNull(e))
			}
			return dump
		},
		Put: func(key, data string, lock vfs.Lock) {
			_, err := server.Seed(bucket, s3test.Version{
				Key: key, Body: []byte(data), LegalHold: lock.LegalHold, RetainUntil: shift(lock.RetainUntil, s.Quirks.ClockSkew),
				LockMode: types.ObjectLockMode(strings.ToUpper(string(lock.Mode))),
			})
			require.NoError(t, err)
		},
		Upload: func(key, data string, form Form) { upload(t, server, "/"+bucket+"/"+key, data, form) },
		Remove: func(key string) { direct(server, http.MethodDelete, "/"+bucket+"/"+key, "", "", nil) },
		SetVersioning: func(on bool) {
			status := map[bool]string{true: "Enabled", false: "Suspended"}[on]
			direct(server, http.MethodPut, "/"+bucket, "versioning", "<VersioningConfiguration><Status>"+status+"</Status></VersioningConfiguration>", nil)
		},
	}
}

func shift(t time.Time, by time.Duration) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(by)
}

var uploadID = element("UploadId")

func upload(t *testing.T, server http.Handler, path, data string, form Form) {
	send := func(method, query, body string, header http.Header) *httptest.ResponseRecorder {
		reply := direct(server, method, path, query, body, header)
		require.Equal(t, http.StatusOK, reply.Code, reply.Body)
		return reply
	}
	header := http.Header{}
	if form.KMS {
		header.Set(encryptionHeader, kms)
	}
	if form.FirstPart == 0 || form.FirstPart >= len(data) {
		if form.Checksum {
			sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte(data)))
			header.Set("X-Amz-Checksum-Crc32", base64.StdEncoding.EncodeToString(sum))
		}
		send(http.MethodPut, "", data, header)
		return
	}
	id := "uploadId=" + url.QueryEscape(uploadID.FindStringSubmatch(send(http.MethodPost, "uploads", "", header).Body.String())[1])
	var parts strings.Builder
	for i, part := range []string{data[:form.FirstPart], data[form.FirstPart:]} {
		etag := send(http.MethodPut, fmt.Sprint(id, "&partNumber=", i+1), part, nil).Header().Get("Etag")
		fmt.Fprintf(&parts, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>", i+1, etag)
	}
	send(http.MethodPost, id, "<CompleteMultipartUpload>"+parts.String()+"</CompleteMultipartUpload>", nil)
}
