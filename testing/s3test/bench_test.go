package s3test_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

// BenchmarkMillionVersions calls the handler directly, so it shows the server's cost and not the SDK's.
func BenchmarkMillionVersions(b *testing.B) {
	const total, page = 1_000_000, 1000
	for _, keys := range []int{1, total / 2} {
		versions := make([]s3test.Version, total)
		for i := range versions {
			key := fmt.Sprintf("backups/etcd/main/2026-03-04T05:06:07Z-%06d/etcd.backup.gz", i/(total/keys))
			versions[i] = s3test.Version{Key: key, Size: 1 << 20, DeleteMarker: i%2 == 1}
		}
		seed := func(b *testing.B) (*s3test.Server, []string) {
			s := s3test.New(b, s3test.WithBucket(bucketName, s3test.Versioned))
			ids, err := s.Seed(bucketName, versions...)
			require.NoError(b, err)
			return s, ids
		}
		var reply bytes.Buffer
		serve := func(s *s3test.Server, method, query string, body []byte) []byte {
			r := httptest.NewRequest(method, "/"+bucketName+"?"+query, bytes.NewReader(body))
			r.Header.Set("X-Amz-Checksum-Crc32", base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(body))))
			reply.Reset()
			s.ServeHTTP(&httptest.ResponseRecorder{Body: &reply}, r)
			return reply.Bytes()
		}
		run := func(name string, once func(b *testing.B)) {
			b.Run(fmt.Sprintf("keys=%d/%s", keys, name), func(b *testing.B) {
				for range b.N {
					once(b)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*total), "ns/entry")
			})
		}

		run("seed", func(b *testing.B) { seed(b) })
		run("list", func(b *testing.B) {
			b.StopTimer()
			s, _ := seed(b)
			b.StartTimer()
			for key, id, more := "", "", true; more; more = key != "" {
				head := serve(s, "GET", "versions&encoding-type=url&key-marker="+key+"&version-id-marker="+id, nil)[:1000]
				key, id = element(head, "NextKeyMarker"), element(head, "NextVersionIdMarker")
			}
			require.Equal(b, total, s.Counts().Listed)
		})
		run("delete", func(b *testing.B) {
			b.StopTimer()
			s, ids := seed(b)
			body := []byte{}
			for from := 0; from < total; from += page {
				body = append(body[:0], "<Delete>"...)
				for i := from; i < from+page; i++ {
					body = fmt.Appendf(body, "<Object><Key>%s</Key><VersionId>%s</VersionId></Object>", versions[i].Key, ids[i])
				}
				body = append(body, "</Delete>"...)
				b.StartTimer()
				serve(s, "POST", "delete", body)
				b.StopTimer()
			}
			left, err := s.Versions(bucketName, "")
			require.NoError(b, err)
			require.Zero(b, len(left))
		})
	}
}

func element(doc []byte, name string) string {
	_, rest, _ := bytes.Cut(doc, []byte("<"+name+">"))
	text, _, _ := bytes.Cut(rest, []byte("<"))
	return string(text)
}
