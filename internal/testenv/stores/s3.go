package stores

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// Form is how a file is uploaded to S3. In parts or under KMS, its ETag is no MD5.
type Form struct {
	// FirstPart is the size of the first of two parts, if it is within the data.
	FirstPart int
	KMS       bool
	// Checksum stores a CRC32 with a file that is not in parts.
	Checksum bool
}

func (s *Service) startS3() {
	s.S3 = s3test.New(s.t, s3test.WithoutSocket())
	s.S3.SetLimits(s3test.Limits{PageSize: s.setup.PageSize})
	s.S3.SetQuirks(s.setup.Quirks)
	if s.setup.Now != nil {
		s.S3.SetClock(s.setup.Now)
	}
	if s.setup.Clients.S3 == nil {
		client := s.httpClient(s.S3.HTTPClient().Transport)
		s.setup.Clients.S3 = s.S3.Client(func(o *s3.Options) { o.HTTPClient = client })
	}
}

func (s *Service) s3Bucket(bucket string) Store {
	t := s.t
	server := s.S3
	quirks := s.setup.Quirks
	kind := s3test.Versioned
	if s.setup.Locks {
		kind = s3test.ObjectLock
	} else if s.setup.Unversioned {
		kind = s3test.Unversioned
	}
	require.NoError(t, server.CreateBucket(bucket, kind))
	return Store{
		Root:    s3fs.New(s.setup.Clients.S3, bucket),
		Handler: server,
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
				e.Written = shift(e.Written, -quirks.ClockSkew)
				e.Lock.RetainUntil = shift(e.Lock.RetainUntil, -quirks.ClockSkew)
				if newer := dump[v.Key]; quirks.FileDates && len(newer) > 0 && newer[len(newer)-1].UndatedNull() && !e.Marker {
					// An earlier null entry, now gone, may have replaced it. The server knows when.
					e.replaced, _ = http.ParseTime(direct(server, http.MethodHead, "/"+bucket+"/"+v.Key, "versionId="+v.ID, "", nil).Header().Get("Last-Modified"))
				}
				dump[v.Key] = append(dump[v.Key], tagNull(e))
			}
			return dump
		},
		Put: func(key, data string, lock vfs.Lock) {
			_, err := server.Seed(bucket, s3test.Version{
				Key: key, Body: []byte(data), LegalHold: lock.LegalHold, RetainUntil: shift(lock.RetainUntil, quirks.ClockSkew),
				LockMode: types.ObjectLockMode(strings.ToUpper(string(lock.Mode))),
			})
			require.NoError(t, err)
		},
		Upload: func(key, data string, form Form) { upload(t, server, "/"+bucket+"/"+key, data, form) },
		Remove: func(key string) { direct(server, http.MethodDelete, "/"+bucket+"/"+key, "", "", nil) },
		SetVersioning: func(on bool) {
			status := string(versioningStatus(on))
			direct(server, http.MethodPut, "/"+bucket, "versioning", "<VersioningConfiguration><Status>"+status+"</Status></VersioningConfiguration>", nil)
		},
	}
}

func versioningStatus(on bool) types.BucketVersioningStatus {
	if on {
		return types.BucketVersioningStatusEnabled
	}
	return types.BucketVersioningStatusSuspended
}

func shift(t time.Time, by time.Duration) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(by)
}

var uploadID = regexp.MustCompile("<UploadId>([^<]*)<")

func upload(t TB, server http.Handler, path, data string, form Form) {
	send := func(method, query, body string, header http.Header) *httptest.ResponseRecorder {
		reply := direct(server, method, path, query, body, header)
		require.Equal(t, http.StatusOK, reply.Code, reply.Body)
		return reply
	}
	header := http.Header{}
	if form.KMS {
		header.Set("X-Amz-Server-Side-Encryption", "aws:kms")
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
