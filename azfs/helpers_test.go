package azfs_test

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// removed stands for a plain delete in a history.
const removed = "(removed)"

// store is a container, seen through azfs and through the SDK.
type store struct {
	*require.Assertions
	t                *testing.T
	ctx              context.Context
	name             string
	client           *azblob.Client
	sdk              *container.Client
	plain, versioned *azfs.Path
	// http reaches the server without the SDK.
	http *http.Client
}

// newStore checks through client what azfs does through underTest.
func newStore(t *testing.T, name string, client, underTest *azblob.Client) *store {
	return &store{
		Assertions: require.New(t), t: t, ctx: t.Context(), name: name,
		client: client, sdk: client.ServiceClient().NewContainerClient(name),
		plain: azfs.New(underTest, name), versioned: azfs.New(underTest, name, azfs.WithVersions()),
	}
}

func newContainer(t *testing.T, client, underTest *azblob.Client) *store {
	s := newStore(t, "c"+strings.ToLower(rand.Text()), client, underTest)
	s.NoError(errOf(s.sdk.Create(s.ctx, nil)))
	return s
}

// fake is a store on aztest, with versioning on and a network that can fail.
type fake struct {
	*store
	*aztest.Server

	mu       sync.Mutex
	requests []string
	// network, if set, stands between azfs and the server.
	network func(r *http.Request, serve func() *http.Response) (*http.Response, error)
}

func newFake(t *testing.T) *fake {
	f := &fake{Server: aztest.New()}
	f.SetContainer("state", aztest.Settings{})
	f.SetVersioning(true)
	// The SDK's retries are left on, since turning them off is azfs's job.
	opts := &azblob.ClientOptions{}
	opts.Transport = &http.Client{Transport: f}
	client, err := azblob.NewClientFromConnectionString(aztest.ConnectionString, opts)
	require.NoError(t, err)
	f.store = newStore(t, "state", f.Client(), client)
	f.http = &http.Client{Transport: f}
	return f
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves many entries or megabytes")
	}
}

// onFake runs a test in virtual time.
func onFake(t *testing.T, test func(f *fake)) {
	synctest.Test(t, func(t *testing.T) { test(newFake(t)) })
}

func (f *fake) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	f.requests = append(f.requests, opOf(r))
	f.mu.Unlock()
	serve := func() *http.Response {
		reply, _ := aztest.Transport(f.Server).RoundTrip(r.WithContext(context.Background()))
		return reply
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if f.network != nil {
		return f.network(r, serve)
	}
	return serve(), nil
}

// opOf names a request: "PUT", "PUT block", "GET list", "POST batch".
func opOf(r *http.Request) string {
	return strings.TrimSpace(r.Method + " " + r.URL.Query().Get("comp"))
}

func (f *fake) sent(op string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.requests), func(r string) bool { return r != op }))
}

// onFirst lets fault answer the first request of a kind.
func (f *fake) onFirst(op string, fault func(serve func() *http.Response) (*http.Response, error)) {
	var once sync.Once
	f.network = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
		first := false
		if opOf(r) == op {
			once.Do(func() { first = true })
		}
		if first {
			return fault(serve)
		}
		return serve(), nil
	}
}

func loseReply(serve func() *http.Response) (*http.Response, error) {
	_ = serve().Body.Close()
	return nil, io.ErrUnexpectedEOF
}

// before runs change just before the first request of a kind.
func (f *fake) before(op string, change func()) {
	f.onFirst(op, func(serve func() *http.Response) (*http.Response, error) {
		change()
		return serve(), nil
	})
}

// garble edits the body of the first reply of a kind.
func (f *fake) garble(op string, edit func(string) string) {
	f.onFirst(op, func(serve func() *http.Response) (*http.Response, error) {
		reply := serve()
		body, err := io.ReadAll(reply.Body)
		reply.Body = io.NopCloser(strings.NewReader(edit(string(body))))
		return reply, err
	})
}

// refuse refuses the first n operations that match.
func (f *fake) refuse(n int, refusal aztest.Error, match func(aztest.Op) bool) {
	f.SetHook(func(op aztest.Op) *aztest.Error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if n == 0 || !match(op) {
			return nil
		}
		n--
		return &refusal
	})
}

func needs(right aztest.Right) func(aztest.Op) bool {
	return func(op aztest.Op) bool { return op.Needs == right }
}

// given plays a history, written newest first, and returns each content's ID.
func (s *store) given(key string, history ...string) map[string]string {
	s.t.Helper()
	ids := map[string]string{}
	for _, content := range slices.Backward(history) {
		if content == removed {
			s.NoError(errOf(s.client.DeleteBlob(s.ctx, s.name, key, nil)))
			continue
		}
		done, err := s.client.UploadBuffer(s.ctx, s.name, key, []byte(content), nil)
		s.NoError(err)
		ids[content] = value(done.VersionID)
	}
	return ids
}

func (s *store) snapshot(key string) string {
	s.t.Helper()
	done, err := s.sdk.NewBlobClient(key).CreateSnapshot(s.ctx, nil)
	s.NoError(err)
	return *done.Snapshot
}

func (s *store) items(ctx context.Context, prefix string) ([]*container.BlobItem, error) {
	var all []*container.BlobItem
	opts := &container.ListBlobsFlatOptions{Include: container.ListBlobsInclude{Versions: true, Snapshots: true}}
	if prefix != "" {
		opts.Prefix = &prefix
	}
	for pager := s.sdk.NewListBlobsFlatPager(opts); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Segment.BlobItems...)
	}
	return slices.DeleteFunc(all, func(item *container.BlobItem) bool { return value(item.Properties.ResourceType) == "directory" }), nil
}

func isCurrent(item *container.BlobItem) bool {
	return value(item.Snapshot) == "" && (item.VersionID == nil || value(item.IsCurrentVersion))
}

// list is the suite's view of the container.
func (s *store) list(ctx context.Context, prefix string) ([]driver.Entry, error) {
	items, err := s.items(ctx, prefix)
	var entries []driver.Entry
	for _, item := range items {
		id := value(item.Snapshot) + value(item.VersionID)
		if id == "" {
			id = vfs.NullVersion
		}
		entries = append(entries, driver.Entry{Key: *item.Name, VersionID: id, Current: isCurrent(item)})
	}
	return entries, err
}

// holds checks all that is stored: "k=v2" is current, "k~v1" a previous
// version, and "k@v1" a snapshot.
func (s *store) holds(want ...string) {
	s.t.Helper()
	items, err := s.items(s.ctx, "")
	s.NoError(err)
	var got []string
	for _, item := range items {
		client, sign := s.sdk.NewBlobClient(*item.Name), "="
		if value(item.Snapshot) != "" {
			client, err = client.WithSnapshot(*item.Snapshot)
			sign = "@"
		} else if !isCurrent(item) {
			client, err = client.WithVersionID(*item.VersionID)
			sign = "~"
		}
		s.NoError(err)
		got = append(got, *item.Name+sign+s.download(client))
	}
	s.ElementsMatch(want, got)
}

func (s *store) download(client *blob.Client) string {
	s.t.Helper()
	got, err := client.DownloadStream(s.ctx, nil)
	s.NoError(err)
	defer got.Body.Close()
	data, err := io.ReadAll(got.Body)
	s.NoError(err)
	return string(data)
}

func (s *store) properties(key string) blob.GetPropertiesResponse {
	s.t.Helper()
	props, err := s.sdk.NewBlobClient(key).GetProperties(s.ctx, nil)
	s.NoError(err)
	return props
}

func (s *store) tags(key string) map[string]string {
	s.t.Helper()
	got, err := s.sdk.NewBlobClient(key).GetTags(s.ctx, nil)
	s.NoError(err)
	tags := map[string]string{}
	for _, tag := range got.BlobTagSet {
		tags[*tag.Key] = value(tag.Value)
	}
	return tags
}

func (s *store) versions(key string) []vfs.Version {
	s.t.Helper()
	var all []vfs.Version
	for v, err := range vfs.Versions(s.ctx, s.versioned.Join(key)) {
		s.NoError(err)
		all = append(all, v)
	}
	return all
}

func (s *store) read(p vfs.Path, opts ...vfs.ReadOption) (string, vfs.Info) {
	s.t.Helper()
	file, err := p.Open(s.ctx, opts...)
	s.NoError(err)
	defer file.Close()
	data, err := io.ReadAll(file)
	s.NoError(err)
	return string(data), file.Info()
}

func (s *store) keys(listed []vfs.Path, err error) (keys []string) {
	s.t.Helper()
	s.NoError(err)
	for _, p := range listed {
		keys = append(keys, p.(*azfs.Path).Key())
	}
	return keys
}

// setEnv leaves only these of Open's variables set.
func setEnv(t *testing.T, env map[string]string) {
	for _, name := range []string{"CONNECTION_STRING", "ACCOUNT", "KEY", "SAS_TOKEN"} {
		t.Setenv("AZURE_STORAGE_"+name, env[name])
	}
}

func errOf[T any](_ T, err error) error { return err }

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func reply(status int, contentType, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(strings.NewReader(body))}
}
