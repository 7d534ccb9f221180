package faulty

import (
	"context"
	"net/http"
	"net/url"
	"runtime/debug"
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
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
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

// Server makes a bucket, whose Root goes through a gate.
type Server func(bucket string) stores.Store

// NewServer starts a schedule's first server, number 0, or its second.
func NewServer(t *testing.T, s Setup, g *Gate, number int) Server {
	c := sharedClients()[number]
	server := stores.Start(t, stores.Setup{
		Backend: s.Backend, PageSize: s.PageSize, Plain: s.Plain, Unversioned: !s.Locks, Locks: s.Locks, Quirks: s.Quirks,
		Clients: stores.Clients{S3: c.s3, GCS: c.gcs, Azure: c.azure},
	})
	switch s.Backend {
	case stores.S3:
		c.wire.Store(gateS3(server.S3, s, g))
	case stores.GCS:
		c.wire.Store(gateGCS(server.GCS, g))
	case stores.Azure:
		c.wire.Store(gateAzure(server.Azure, g))
	}
	return func(bucket string) stores.Store {
		store := server.Bucket(bucket)
		switch {
		case s.Backend == stores.S3:
			store.Root = s3fs.New(c.s3, bucket, s3fs.WithPartSize(PartSize))
		case s.Backend == stores.GCS && s.Batches:
			store.Root = rootOf(c.ownGCS[s.Plain])
		case s.Backend == stores.Memfs:
			store.Root = gateMemfs(store.Root, s, g)
		case s.Backend == stores.Disk:
			store.Root = gateDisk(store.Root.(*localfs.Path), g)
		}
		return store
	}
}

// NewStore is for a schedule with one bucket.
func NewStore(t *testing.T, s Setup, g *Gate) stores.Store { return NewServer(t, s, g, 0)(Bucket) }
