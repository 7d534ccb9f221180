package faulty

import (
	"bufio"
	"context"
	"fmt"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func newGCS(s Setup, g *Gate, c *clients) Server {
	server := gcstest.New()
	server.SetPageSize(s.PageSize)
	c.wire.Store(&wire{gate: g, server: gcsEntries{g, server}, dialect: gcsDialect})
	return func(bucket string) Store { return gcsBucket(s, server, c, bucket) }
}

func gcsBucket(s Setup, server *gcstest.Server, c *clients, bucket string) Store {
	server.SetBucket(bucket, gcstest.Bucket{Versioning: s.Locks, ObjectRetention: s.Locks})
	versions := gcsfs.WithVersions()
	if s.Plain {
		versions = nil
	}
	var root vfs.Path = gcsfs.New(c.gcs, bucket, versions)
	if s.Batches {
		root = rootOf(c.ownGCS[s.Plain])
	}
	return Store{
		Root: root,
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

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// openGCS returns a backend with its own client, whose requests all go to next.
func openGCS(options string, next http.RoundTripper) driver.Backend {
	const name = "STORAGE_EMULATOR_HOST"
	_ = os.Setenv(name, "127.0.0.1:0") // without it, Open would search for credentials
	defer os.Unsetenv(name)
	p := must(gcsfs.Open(context.Background(), "gs://"+Bucket+options))
	*field[http.RoundTripper](p, "backend", "own", "next") = next
	return backendOf(p)
}

// gcsEntries takes a batch apart, so that the gate can refuse its entries one by one.
type gcsEntries struct {
	gate   *Gate
	server http.Handler
}

func (h gcsEntries) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != gcstest.BatchPath {
		h.server.ServeHTTP(w, r)
		return
	}
	_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	in, out := multipart.NewReader(r.Body, params["boundary"]), multipart.NewWriter(w)
	w.Header().Set("Content-Type", "multipart/mixed; boundary="+out.Boundary())
	for part, err := in.NextPart(); err == nil; part, err = in.NextPart() {
		call, reply := must(http.ReadRequest(bufio.NewReaderSize(part, 256))), httptest.NewRecorder()
		if refused, ok := gcsDialect.refusals[h.gate.refuseEntry(call.URL.Path, call.URL.Query().Get("generation"))]; ok {
			reply.WriteHeader(refused.status)
			fmt.Fprintf(reply, gcsDialect.body, refused.code, refused.status)
		} else {
			h.server.ServeHTTP(reply, call)
		}
		id := strings.Replace(part.Header.Get("Content-ID"), "<", "<response-", 1)
		answer := must(out.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/http"}, "Content-ID": {id}}))
		fmt.Fprintf(answer, "HTTP/1.1 %d %s\r\nContent-Length: %d\r\n\r\n%s", reply.Code, http.StatusText(reply.Code), reply.Body.Len(), reply.Body)
	}
	_ = out.Close()
}
