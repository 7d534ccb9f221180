package faults

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	transport "github.com/aws/smithy-go/endpoints"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

const bucket = "bucket"

// setup is how a store starts.
type setup struct {
	backend  string
	pageSize int
	// plain opens the store without its versions. locks keeps versioning on for
	// good, as the providers' locks do; without it, versioning starts off.
	plain, locks bool
	// batches opens GCS with a client of the library's own, which deletes in batches.
	batches bool
	// server names the S3 server whose listings the quirks imitate.
	server string
	quirks s3test.Quirks
}

// store is a bucket. root reaches it through the library and a gate; the other
// functions reach it directly.
type store struct {
	root          vfs.Path
	dump          func() state
	put           func(key, data string, lock vfs.Lock)
	remove        func(key string)
	snapshot      func(key string) // nil where there are none
	setVersioning func(on bool)
}

// clients are the SDKs' clients, which cost more to make than a schedule does to
// run. They hold no state, and send everything to the wire that is plugged in.
type clients struct {
	wire  atomic.Pointer[wire]
	s3    *s3.Client
	gcs   *storage.Client
	azure *azblob.Client
	// ownGCS has the backends that gcsfs.Open makes, by whether they are plain.
	ownGCS map[bool]vfs.Backend
}

func (c *clients) RoundTrip(r *http.Request) (*http.Response, error) {
	return c.wire.Load().RoundTrip(r)
}

type oneEndpoint struct{}

func (oneEndpoint) ResolveEndpoint(context.Context, s3.EndpointParameters) (transport.Endpoint, error) {
	return transport.Endpoint{URI: url.URL{Scheme: "http", Host: "127.0.0.1:0", Path: "/" + bucket}}, nil
}

var sharedClients = sync.OnceValue(func() *clients {
	c := &clients{}
	hc := &http.Client{Transport: c}
	c.s3 = s3.New(s3.Options{
		BaseEndpoint: aws.String("http://127.0.0.1:0"), UsePathStyle: true, Region: s3test.Region, HTTPClient: hc,
		// Signing and the endpoint's rules would take a third of the time.
		Credentials: aws.AnonymousCredentials{}, EndpointResolverV2: oneEndpoint{},
	})
	c.azure = aztest.NewClient(hc)
	var err error
	if c.gcs, err = gcstest.NewClient(hc); err != nil {
		panic(err)
	}
	c.ownGCS = map[bool]vfs.Backend{true: openGCS("", c), false: openGCS("?versions=true", c)}
	return c
})

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is tiny, and all of it is garbage
	sharedClients()         // outside every bubble
	m.Run()
}

var (
	clouds   = []string{"s3", "gcs", "azure"}
	backends = append([]string{"memfs"}, clouds...)
)

func newStore(t *testing.T, s setup, g *gate) store {
	return map[string]func(*testing.T, setup, *gate) store{"memfs": newMemfs, "s3": newS3, "gcs": newGCS, "azure": newAzure}[s.backend](t, s, g)
}

// direct makes a request that passes neither an SDK nor the gate. A refusal
// changes nothing, and the dump shows what happened.
func direct(h http.Handler, method, path, query, body string, header http.Header) (reply http.Header) {
	r := &http.Request{Method: method, URL: &url.URL{Path: path, RawQuery: query}, Host: "127.0.0.1:0", Header: header}
	if header == nil {
		r.Header = http.Header{}
	}
	setBody(r, []byte(body))
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w.Header()
}

func newS3(t *testing.T, s setup, g *gate) store {
	kind := s3test.Unversioned
	if s.locks {
		kind = s3test.ObjectLock
	}
	server := s3test.New(t, s3test.WithoutSocket(), s3test.WithBucket(bucket, kind))
	server.SetLimits(s3test.Limits{PageSize: s.pageSize})
	server.SetQuirks(s.quirks)
	server.SetHooks(s3test.Hooks{Delete: func(r s3test.Request) s3test.Fault {
		return s3test.Fault{Code: s3Dialect.refusals[g.refuseEntry(r.Key, r.VersionID)].code}
	}})
	c := sharedClients()
	c.wire.Store(&wire{gate: g, server: server, dialect: s3Dialect})
	return store{
		root: s3fs.New(c.s3, bucket),
		dump: func() state {
			all, err := server.Versions(bucket, "")
			require.NoError(t, err)
			dump := state{}
			for _, v := range all {
				e := entry{
					tag: v.ID, id: v.ID, data: string(v.Body), current: v.Current, marker: v.DeleteMarker, written: v.ModTime,
					lock: vfs.Lock{Mode: vfs.LockMode(strings.ToLower(string(v.LockMode))), RetainUntil: v.RetainUntil, LegalHold: v.LegalHold},
				}
				// The model goes by our clock.
				e.written, e.lock.RetainUntil = shift(e.written, -s.quirks.ClockSkew), shift(e.lock.RetainUntil, -s.quirks.ClockSkew)
				if newer := dump[v.Key]; s.quirks.FileDates && len(newer) > 0 && newer[len(newer)-1].undatedNull() && !e.marker {
					// An earlier null entry, now gone, may have replaced it. The server knows when.
					e.replaced, _ = http.ParseTime(direct(server, http.MethodHead, "/"+bucket+"/"+v.Key, "versionId="+v.ID, "", nil).Get("Last-Modified"))
				}
				dump[v.Key] = append(dump[v.Key], tagNull(e))
			}
			return dump
		},
		put: func(key, data string, lock vfs.Lock) {
			_, err := server.Seed(bucket, s3test.Version{
				Key: key, Body: []byte(data), LegalHold: lock.LegalHold, RetainUntil: shift(lock.RetainUntil, s.quirks.ClockSkew),
				LockMode: types.ObjectLockMode(strings.ToUpper(string(lock.Mode))),
			})
			require.NoError(t, err)
		},
		remove: func(key string) { direct(server, http.MethodDelete, "/"+bucket+"/"+key, "", "", nil) },
		setVersioning: func(on bool) {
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

func tagNull(e entry) entry {
	if e.null() {
		e.tag += e.data + strconv.FormatInt(e.written.UnixNano(), 10)
	}
	return e
}

func newGCS(_ *testing.T, s setup, g *gate) store {
	server := gcstest.New()
	server.SetBucket(bucket, gcstest.Bucket{Versioning: s.locks, ObjectRetention: s.locks})
	server.SetPageSize(s.pageSize)
	c := sharedClients()
	c.wire.Store(&wire{gate: g, server: gcsEntries{g, server}, dialect: gcsDialect})
	versions := gcsfs.WithVersions()
	if s.plain {
		versions = nil
	}
	var root vfs.Path = gcsfs.New(c.gcs, bucket, versions)
	if s.batches {
		root = rootOf(c.ownGCS[s.plain])
	}
	return store{
		root: root,
		dump: func() state {
			dump := state{}
			for _, o := range slices.Backward(server.Dump(bucket)) {
				id := strconv.FormatInt(o.Generation, 10)
				dump[o.Name] = append(dump[o.Name], entry{
					tag: id, id: id, data: string(o.Data), current: o.Live(), written: o.Created, replaced: o.Deleted,
					lock: vfs.Lock{Mode: lockMode(o.RetentionMode), RetainUntil: o.RetainUntil, LegalHold: o.TemporaryHold || o.EventBasedHold},
				})
			}
			return dump
		},
		put: func(key, data string, lock vfs.Lock) {
			server.Put(bucket, gcstest.Object{
				Name: key, Data: []byte(data), TemporaryHold: lock.LegalHold, RetainUntil: lock.RetainUntil, RetentionMode: policyMode(lock.Mode),
			})
		},
		remove: func(key string) {
			path := "/storage/v1/b/" + bucket + "/o/"
			r := &http.Request{Method: http.MethodDelete, URL: &url.URL{Path: path + key, RawPath: path + url.PathEscape(key)}, Body: http.NoBody}
			server.ServeHTTP(httptest.NewRecorder(), r)
		},
		setVersioning: func(on bool) { server.SetVersioning(bucket, on) },
	}
}

// GCS and Azure have the same words for the two modes.
func lockMode(policy string) vfs.LockMode {
	return map[string]vfs.LockMode{"unlocked": vfs.Governance, "locked": vfs.Compliance}[strings.ToLower(policy)]
}

func policyMode(mode vfs.LockMode) string {
	return map[vfs.LockMode]string{vfs.Governance: "Unlocked", vfs.Compliance: "Locked"}[mode]
}

func newAzure(_ *testing.T, s setup, g *gate) store {
	server := aztest.New()
	server.SetContainer(bucket, aztest.Settings{VersionLocks: s.locks})
	server.SetVersioning(s.locks)
	server.SetPageSize(s.pageSize)
	server.SetHook(func(op aztest.Op) *aztest.Error {
		if op.Needs != aztest.Delete && op.Needs != aztest.DeleteVersion {
			return nil
		}
		if r, ok := azureDialect.refusals[g.refuseEntry(op.Name, op.VersionID+op.Snapshot)]; ok {
			return &aztest.Error{Status: r.status, Code: r.code}
		}
		return nil
	})
	c := sharedClients()
	c.wire.Store(&wire{gate: g, server: server, dialect: azureDialect})
	versions := azfs.WithVersions()
	if s.plain {
		versions = nil
	}
	const prefix = "/" + aztest.Account + "/" + bucket + "/"
	return store{
		root: azfs.New(c.azure, bucket, versions),
		dump: func() state {
			dump := state{}
			for _, b := range slices.Backward(server.Dump(bucket)) {
				if b.Snapshot != "" {
					b.Snapshot = "snapshot:" + b.Snapshot // as azfs spells its ID
				}
				dump[b.Name] = append(dump[b.Name], entry{
					tag: cmp.Or(b.Snapshot, strconv.FormatInt(b.Created.UnixNano(), 10)), id: cmp.Or(b.VersionID, b.Snapshot, vfs.NullVersion),
					data: string(b.Data), current: b.Current, snapshot: b.Snapshot != "", written: b.Created,
					lock: vfs.Lock{Mode: lockMode(b.PolicyMode), RetainUntil: b.RetainUntil, LegalHold: b.LegalHold},
				})
			}
			return dump
		},
		put: func(key, data string, lock vfs.Lock) {
			header := http.Header{}
			if lock.LegalHold {
				header.Set("x-ms-legal-hold", "true")
			}
			if lock.Mode != "" {
				header.Set("x-ms-immutability-policy-mode", policyMode(lock.Mode))
				header.Set("x-ms-immutability-policy-until-date", lock.RetainUntil.UTC().Format(http.TimeFormat))
			}
			direct(server, http.MethodPut, prefix+key, "", data, header)
		},
		remove:        func(key string) { direct(server, http.MethodDelete, prefix+key, "", "", nil) },
		snapshot:      func(key string) { direct(server, http.MethodPut, prefix+key, "comp=snapshot", "", nil) },
		setVersioning: server.SetVersioning,
	}
}

const day = 24 * time.Hour
