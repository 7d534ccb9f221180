package checks_test

import (
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

const digits = "0123456789"

// cutter ends each download of all the digits after three of them, with what rest gives.
type cutter struct {
	next     http.RoundTripper
	rest     func(*http.Request) io.Reader
	requests atomic.Int32
}

func (c *cutter) before(server http.RoundTripper) http.RoundTripper {
	c.next = server
	return c
}

func (c *cutter) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	resp, err := c.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	data := string(must(io.ReadAll(resp.Body)))
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(strings.NewReader(data))
	if data == digits {
		resp.Body = io.NopCloser(io.MultiReader(strings.NewReader(digits[:3]), c.rest(r)))
	}
	return resp, nil
}

func breaks(*http.Request) io.Reader { return iotest.ErrReader(io.ErrUnexpectedEOF) }

type hanging struct{ *http.Request }

func hangs(r *http.Request) io.Reader { return hanging{r} }

func (h hanging) Read([]byte) (int, error) {
	<-h.Context().Done()
	return 0, h.Context().Err()
}

// readAcross opens "k", lets change happen, and then reads.
func readAcross(t *testing.T, root vfs.Path, change func()) (string, error) {
	f := must(root.Join("k").Open(t.Context()))
	defer f.Close()
	change()
	data, err := io.ReadAll(f)
	return string(data), err
}

func TestACutDownloadOfAReplacedFileResumesByItsID(t *testing.T) {
	for _, backend := range cloudKinds {
		for _, change := range []string{"k=abcdefghij", "k=a", "-k"} {
			for _, plain := range []bool{false, true} {
				synctest.Test(t, func(t *testing.T) {
					wire := &cutter{rest: breaks}
					s := stores.New(t, stores.Setup{Backend: backend, Plain: plain, Through: wire.before}).Seed("k=" + digits)
					data, err := readAcross(t, s.Root, func() { s.Seed(change) })
					require.NoError(t, err, "%s, %s, plain: %t", backend, change, plain)
					require.Equal(t, digits, data)
				})
			}
		}
	}
}

func TestOnMinIOACutDownloadResumesByItsID(t *testing.T) {
	server := realserver.MinIO(t)
	s := stores.OnRealS3(t, server, "bucket", false).Seed("k=" + digits)
	wire := &http.Client{Transport: &cutter{next: http.DefaultTransport, rest: breaks}}
	root := s3fs.New(s3client.New(server), "bucket", s3fs.WithClientOptions(func(o *s3.Options) { o.HTTPClient = wire }))
	data, err := readAcross(t, root, func() { s.Seed("k=abcdefghij") })
	require.NoError(t, err)
	require.Equal(t, digits, data)
}

func TestACutDownloadFailsIfItsVersionIsOutOfReach(t *testing.T) {
	mayNotByID := s3test.Quirks{Deny: []string{"s3:GetObjectVersion"}}
	for name, setup := range map[string]stores.Setup{
		"a role without the right": {Backend: stores.S3, Quirks: mayNotByID},
		"S3 without versioning":    {Backend: stores.S3, Unversioned: true},
		"GCS without versioning":   {Backend: stores.GCS, Unversioned: true},
		"Azure without versioning": {Backend: stores.Azure, Unversioned: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			setup.Through = (&cutter{rest: breaks}).before
			s := stores.New(t, setup).Seed("k=" + digits)
			data, err := readAcross(t, s.Root, func() {})
			require.NoError(t, err, name)
			require.Equal(t, digits, data, name)

			data, err = readAcross(t, s.Root, func() { s.Seed("k=abcdefghij") })
			require.ErrorIs(t, err, vfs.ErrConflict, name)
			require.Equal(t, digits[:3], data, name)
		})
	}
}

func TestAFileInPartsIsCheckedAlthoughItIsReplacedWhileItIsRead(t *testing.T) {
	quirks := s3test.Quirks{IgnoreChecksums: true} // which leaves only the ETag
	s := stores.New(t, stores.Setup{Backend: stores.S3, Quirks: quirks})
	s.S3.SetLimits(s3test.Limits{MinPartSize: 1})
	s.Upload("k", digits, stores.Form{FirstPart: 4})
	data, err := readAcross(t, s.Root, func() { s.Seed("k=other") })
	require.NoError(t, err)
	require.Equal(t, digits, data)

	s.Upload("k", digits, stores.Form{FirstPart: 4})
	quirks.Deny = []string{"s3:GetObjectVersion"}
	s.S3.SetQuirks(quirks)
	_, err = readAcross(t, s.Root, func() { s.Seed("k=other") })
	require.ErrorIs(t, err, vfs.ErrConflict)
}

func TestCloseEndsAReadOnAnotherGoroutine(t *testing.T) {
	for _, backend := range cloudKinds {
		synctest.Test(t, func(t *testing.T) {
			wire := &cutter{rest: hangs}
			s := stores.New(t, stores.Setup{Backend: backend, Through: wire.before}).Seed("k=" + digits)
			f := must(s.Root.Join("k").Open(t.Context()))
			ended := make(chan error, 1)
			go func() { ended <- histErr(io.ReadAll(f)) }()
			synctest.Wait()
			sent := wire.requests.Load()

			require.NoError(t, f.Close())
			synctest.Wait()
			require.Len(t, ended, 1, backend)
			require.ErrorIs(t, <-ended, fs.ErrClosed, backend)
			require.Equal(t, sent, wire.requests.Load(), backend)
		})
	}
}

func TestCloseMayRaceWithReadOnEveryBackend(t *testing.T) {
	content := strings.Repeat(digits, 100)
	for _, backend := range stores.All() {
		s := stores.New(t, stores.Setup{Backend: backend}).Seed("k=" + content)
		for range 50 {
			f := must(s.Root.Join("k").Open(t.Context()))
			go f.Close()
			data, err := io.ReadAll(iotest.OneByteReader(f))
			if err != nil || string(data) != content {
				require.ErrorIs(t, err, fs.ErrClosed, backend)
			}
			require.NoError(t, f.Close())
			require.ErrorIs(t, histErr(f.Read(make([]byte, 1))), fs.ErrClosed, backend)
		}
	}
}
