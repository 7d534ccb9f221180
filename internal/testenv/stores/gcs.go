package stores

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

func (s *Service) startGCS() {
	s.GCS = gcstest.New()
	s.GCS.SetPageSize(s.setup.PageSize)
	if s.setup.Now != nil {
		s.GCS.SetClock(s.setup.Now)
	}
	if s.setup.Clients.GCS == nil {
		var err error
		s.setup.Clients.GCS, err = gcstest.NewClient(s.httpClient(gcstest.Transport(s.GCS)))
		require.NoError(s.t, err)
	}
}

func (s *Service) gcsBucket(bucket string) Store {
	server := s.GCS
	server.SetBucket(bucket, gcstest.Bucket{Versioning: !s.setup.Unversioned, ObjectRetention: s.setup.Locks})
	versions := gcsfs.WithVersions()
	if s.setup.Plain {
		versions = nil
	}
	return Store{
		Root:    gcsfs.New(s.setup.Clients.GCS, bucket, versions),
		Handler: server,
		Dump: func() State {
			dump := State{}
			for _, o := range slices.Backward(server.Dump(bucket)) {
				id := strconv.FormatInt(o.Generation, 10)
				dump[o.Name] = append(dump[o.Name], Entry{
					Tag: id, ID: id, Data: string(o.Data), Current: o.Live(), Written: o.Created, replaced: o.Deleted,
					Lock: vfs.Lock{Mode: lockMode(o.RetentionMode), RetainUntil: o.RetainUntil, LegalHold: o.TemporaryHold || o.EventBasedHold},
				})
			}
			return dump
		},
		Put: func(key, data string, lock vfs.Lock) {
			server.Put(bucket, gcstest.Object{
				Name: key, Data: []byte(data), TemporaryHold: lock.LegalHold, RetainUntil: lock.RetainUntil, RetentionMode: policyMode(lock.Mode),
			})
		},
		Remove: func(key string) {
			path := "/storage/v1/b/" + bucket + "/o/"
			r := &http.Request{Method: http.MethodDelete, URL: &url.URL{Path: path + key, RawPath: path + url.PathEscape(key)}, Body: http.NoBody}
			server.ServeHTTP(httptest.NewRecorder(), r)
		},
		SetVersioning: func(on bool) { server.SetVersioning(bucket, on) },
	}
}
