package faulty

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	transport "github.com/aws/smithy-go/endpoints"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// Bucket is the name of a server's first bucket. Those of others add digits to it.
const Bucket = "bucket"

// Setup is how a store starts.
type Setup struct {
	Backend  string
	PageSize int
	// Plain opens the store without its versions. Locks keeps versioning on for
	// good, as the providers' locks do; without it, versioning starts off.
	Plain, Locks bool
	// Batches opens GCS with a client of the library's own, which deletes in batches.
	Batches bool
	// Server names the S3 server whose listings the quirks imitate.
	Server string
	Quirks s3test.Quirks
}

// Store is a bucket. Root reaches it through the library and a gate; the other
// functions reach it directly.
type Store struct {
	Root          vfs.Path
	Dump          func() State
	Put           func(key, data string, lock vfs.Lock)
	Remove        func(key string)
	Snapshot      func(key string) // nil where there are none
	SetVersioning func(on bool)
	// Upload is Put in the forms that only S3 has. It is nil elsewhere.
	Upload func(key, data string, form Form)
}

// clients are the SDKs' clients, which cost more to make than a schedule does to
// run. They hold no state, and send everything to the wire that is plugged in.
type clients struct {
	wire  atomic.Pointer[wire]
	s3    *s3.Client
	gcs   *storage.Client
	azure *azblob.Client
	// ownGCS has the backends that gcsfs.Open makes, by whether they are plain.
	ownGCS map[bool]driver.Backend
}

func (c *clients) RoundTrip(r *http.Request) (*http.Response, error) {
	return c.wire.Load().RoundTrip(r)
}

type oneEndpoint struct{}

func (oneEndpoint) ResolveEndpoint(_ context.Context, p s3.EndpointParameters) (transport.Endpoint, error) {
	return transport.Endpoint{URI: url.URL{Scheme: "http", Host: "127.0.0.1:0", Path: "/" + *p.Bucket}}, nil
}

// sharedClients has a set for each server. The library tells the servers apart by their clients.
var sharedClients = sync.OnceValue(func() [2]*clients { return [2]*clients{newClients(), newClients()} })

// Prepare must be called before the first bubble, to which the clients must not belong.
func Prepare() {
	debug.SetGCPercent(800) // the heap is tiny, and all of it is garbage
	sharedClients()
}

func newClients() *clients {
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
	c.ownGCS = map[bool]driver.Backend{true: openGCS("", c), false: openGCS("?versions=true", c)}
	return c
}

// Server makes a bucket. On memfs and on a disk, no two have anything in common.
type Server func(bucket string) Store

// NewServer starts a schedule's first server, number 0, or its second.
func NewServer(t *testing.T, s Setup, g *Gate, number int) Server {
	switch c := sharedClients()[number]; s.Backend {
	case "s3":
		return newS3(t, s, g, c)
	case "gcs":
		return newGCS(s, g, c)
	case "azure":
		return newAzure(s, g, c)
	case "disk":
		return func(string) Store { return newDisk(t, g) }
	}
	return func(bucket string) Store { return newMemfs(t, s, g, bucket) }
}

// NewStore is for a schedule with one bucket.
func NewStore(t *testing.T, s Setup, g *Gate) Store { return NewServer(t, s, g, 0)(Bucket) }

// direct makes a request that passes neither an SDK nor the gate. A refusal
// changes nothing, and the dump shows what happened.
func direct(h http.Handler, method, path, query, body string, header http.Header) *httptest.ResponseRecorder {
	r := &http.Request{Method: method, URL: &url.URL{Path: path, RawQuery: query}, Host: "127.0.0.1:0", Header: header}
	if header == nil {
		r.Header = http.Header{}
	}
	setBody(r, []byte(body))
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func tagNull(e Entry) Entry {
	if e.Null() {
		e.Tag += brief(e.Data) + strconv.FormatInt(e.Written.UnixNano(), 10)
	}
	return e
}

// GCS and Azure have the same words for the two modes.
func lockMode(policy string) vfs.LockMode {
	return map[string]vfs.LockMode{"unlocked": vfs.Governance, "locked": vfs.Compliance}[strings.ToLower(policy)]
}

func policyMode(mode vfs.LockMode) string {
	return map[vfs.LockMode]string{vfs.Governance: "Unlocked", vfs.Compliance: "Locked"}[mode]
}
