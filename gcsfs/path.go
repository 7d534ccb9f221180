package gcsfs

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"unicode/utf8"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

type core = vfs.Core

// Path is a [vfs.Path] in a GCS bucket.
type Path struct {
	core
	backend *backend
}

// Option changes how a store is opened. A nil option does nothing.
type Option func(*config)

type config struct {
	mode    cloud.Mode
	project string
}

// WithVersions makes the store a versioned one, as ?versions=true in a URL does.
// It changes nothing on the bucket, which keeps history only while its Object
// Versioning is on.
func WithVersions() Option { return func(c *config) { c.mode.Versions = true } }

// WithUserProject names the project that is billed for every request, as
// ?user_project=NAME in a URL does. A Requester Pays bucket needs one.
func WithUserProject(project string) Option { return func(c *config) { c.project = project } }

func newConfig(opts []Option) config { return opt.Collect(opts) }

// New returns the root of a bucket. It does no I/O. The client stays the
// caller's: its retry settings are neither used nor changed.
func New(client *storage.Client, bucket string, opts ...Option) *Path {
	return newBackend(client, bucket, newConfig(opts)).path("")
}

// Bucket returns the bucket's name.
func (p *Path) Bucket() string { return p.backend.name }

// Key returns the object's name. That of a listed folder ends in a slash.
func (p *Path) Key() string { return p.core.Key() }

// Remove deletes the live object without naming its generation, so a bucket
// with Object Versioning keeps it as a noncurrent one. It needs only
// storage.objects.delete. Removing a missing file is not an error.
func (p *Path) Remove(ctx context.Context) error { return p.core.Remove(ctx) }

// RemoveAllVersions is a [Path.Remove] on a plain store, which leaves noncurrent
// generations in place. With [WithVersions] it deletes every generation of
// exactly this name, the live one last, and also needs storage.objects.list.
//
// It fails with [fs.ErrNotExist] if it finds nothing to delete, and with a
// [*vfs.LockedError] for a generation under a hold or retention.
func (p *Path) RemoveAllVersions(ctx context.Context) error { return p.core.RemoveAllVersions(ctx) }

// Client returns the SDK's client. One that [Open] made is shared, so do not close it.
func (p *Path) Client() *storage.Client { return p.backend.client }

// Close frees the idle connections of the client that [Open] made, as far as the SDK
// allows. Paths go on working. It does nothing for a path from [New].
func (p *Path) Close() error {
	// The client's own Close frees nothing more, and makes it unusable.
	if own := p.backend.own; own != nil {
		(&http.Client{Transport: own.next}).CloseIdleConnections()
	}
	return nil
}

// maxKeyLen is GCS's limit on an object's name, in bytes.
const maxKeyLen = 1024

type backend struct {
	name     string
	url      string
	versions bool
	declined bool // the URL says versions=false
	project  string
	bucket   *storage.BucketHandle // makes one attempt at each request
	invalid  error                 // why there is no bucket handle
	client   *storage.Client
	own      *transport // nil for a caller's client
	clock    *clock
	service  string // equal for the buckets among which the server copies
	emulated bool

	generations *generationCheck
}

var (
	_ vfs.Path                = (*Path)(nil)
	_ driver.CopyTarget       = (*backend)(nil)
	_ driver.Locator          = (*backend)(nil)
	_ driver.Copier           = (*backend)(nil)
	_ driver.HistoryHider     = (*backend)(nil)
	_ driver.Locker           = (*backend)(nil)
	_ driver.VersioningReader = (*backend)(nil)
)

func newBackend(client *storage.Client, bucket string, c config) *backend {
	b := &backend{
		name: bucket, versions: c.mode.Versions, declined: c.mode.Declined, project: c.project, invalid: c.check(bucket),
		clock: new(clock), generations: new(generationCheck),
		client: client,
		// A client does not tell its endpoint.
		service: fmt.Sprintf("%p", client),
	}
	var billed string
	if c.project != "" {
		billed = projectOption + "=" + url.QueryEscape(c.project)
	}
	b.url = cloud.URL("gs://"+bucket, c.mode.Query(), billed)
	if client == nil {
		b.invalid = errs.Invalid("the storage client is nil")
	} else {
		b.bucket = client.Bucket(bucket).UserProject(c.project).Retryer(storage.WithPolicy(storage.RetryNever))
	}
	return b
}

func (b *backend) path(key string) *Path {
	return vfs.NewPath(b, key, func(c vfs.Core) *Path { return &Path{core: c, backend: b} })
}

func (b *backend) History() (driver.Backend, bool) {
	versioned := *b
	versioned.versions = true
	return &versioned, b.declined
}

func (b *backend) Traits() driver.Traits {
	t := driver.Traits{
		URL: b.url, Versioned: b.versions, OldestFirst: true, Seeks: true, MaxKeyLen: maxKeyLen,
		Metadata: true, Headers: true, Ranges: true, ExactConditions: true, Metered: true, MayHideHistory: !b.versions,
		Caveat:  "GCS keeps deleted data until the bucket's soft delete period ends (7 days by default); no client can remove it sooner.",
		Classes: classMeanings,
	}
	if b.own != nil {
		t.MaxBatch = maxBatch
	}
	if !b.versions {
		t.Caveat = "If the bucket has or had Object Versioning, noncurrent generations remain; ?versions=true removes them too. " + t.Caveat
	}
	return t
}

// bucketName is looser than GCS's rule, for emulators. It keeps out what would change a URL's meaning.
var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// projectName matches a number, an ID, or an ID within a domain.
var projectName = regexp.MustCompile(`^[A-Za-z0-9.:_-]*$`)

func (c config) check(name string) error {
	if !projectName.MatchString(c.project) {
		return errs.Invalid("the user project must be a project's ID or number")
	}
	if !bucketName.MatchString(name) {
		return errs.Invalid("%q is not a bucket's name, which has letters, digits, '-', '_' and '.'", name)
	}
	return nil
}

// object returns the handle of a generation, or of the live object if versionID is empty.
func (b *backend) object(key, versionID string) (*storage.ObjectHandle, error) {
	switch {
	case b.invalid != nil:
		return nil, b.invalid
	case !utf8.ValidString(key) || key == "." || key == "..":
		return nil, errs.Invalid(`a name on GCS must be valid UTF-8, and not "." or ".."`)
	case versionID == "":
		return b.bucket.Object(key), nil
	}
	generation, ok := parseGeneration(versionID)
	if !ok {
		return nil, errs.New(fs.ErrNotExist, "there is no generation %q", versionID)
	}
	return b.bucket.Object(key).Generation(generation), nil
}

// parseGeneration reads a version ID or an ETag. Only a positive number will do:
// the SDK takes any other as "the live object" or "no condition".
func parseGeneration(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && n > 0 && formatGeneration(n) == text
}

func formatGeneration(n int64) string { return strconv.FormatInt(n, 10) }

// guarded puts conditions on the live object. An ETag is a generation, which a
// plain store does not otherwise show.
func guarded(o *storage.ObjectHandle, ifAbsent bool, ifUnchanged *driver.Info) (*storage.ObjectHandle, error) {
	switch {
	case ifAbsent:
		return o.If(storage.Conditions{DoesNotExist: true}), nil
	case ifUnchanged == nil:
		return o, nil
	}
	generation, ok := parseGeneration(ifUnchanged.ETag)
	if !ok {
		return nil, errs.New(driver.ErrChanged, "the ETag %q is not one of this store's", ifUnchanged.ETag)
	}
	return o.If(storage.Conditions{GenerationMatch: generation}), nil
}

// classMeanings has no archived class: even ARCHIVE can be read at once.
var classMeanings = map[string]driver.Class{
	"STANDARD": driver.UsualClass,
	"NEARLINE": driver.BilledClass,
	"COLDLINE": driver.BilledClass,
	"ARCHIVE":  driver.BilledClass,
}
