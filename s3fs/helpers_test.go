package s3fs_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

const mib = 1 << 20

// folder is one test's part of a bucket. It is set up and inspected through the
// SDK, and names are relative to it.
type folder struct {
	*require.Assertions
	t      *testing.T
	ctx    context.Context
	sdk    *s3.Client
	bucket string
	prefix string
	dir    vfs.Path
	labels map[string]string // by key and version ID

	server *s3test.Server // nil on a real one
}

var folders atomic.Int64

func newFolder(t *testing.T, sdk *s3.Client, bucket string) *folder {
	f := &folder{Assertions: require.New(t), t: t, ctx: t.Context(), sdk: sdk, bucket: bucket, labels: map[string]string{}}
	f.prefix = fmt.Sprintf("test%04d/", folders.Add(1))
	f.open()
	return f
}

func (f *folder) open(opts ...s3fs.Option) { f.dir = s3fs.New(f.sdk, f.bucket, opts...).Join(f.prefix) }

// simulate runs a test on a server of its own, in virtual time.
func simulate(t *testing.T, kind s3test.BucketKind, test func(*folder)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		server := s3test.New(t, s3test.WithoutSocket(), s3test.WithBucket("bucket", kind))
		f := newFolder(t, server.Client(), "bucket")
		f.server = server
		test(f)
	})
}

// failing makes the requests for op with the given numbers, from 1, go wrong.
func (f *folder) failing(op string, fault s3test.Fault, first, last int64) {
	var n atomic.Int64
	f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Op == op {
			if i := n.Add(1); i >= first && i <= last {
				return fault
			}
		}
		return s3test.Fault{}
	}})
}

// refusing makes every request for the given operations go wrong.
func (f *folder) refusing(fault s3test.Fault, ops ...string) {
	f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if slices.Contains(ops, r.Op) {
			return fault
		}
		return s3test.Fault{}
	}})
}

func (f *folder) watch(see func(s3test.Request)) {
	f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		see(r)
		return s3test.Fault{}
	}})
}

func (f *folder) requests(op string) int { return f.server.Counts().Requests[op] }

func (f *folder) at(name string) vfs.Path { return f.dir.Join(name) }

func (f *folder) key(name string) *string { return aws.String(f.prefix + name) }

// given plays a history that is written newest first, in which "m" is a delete
// and all else is content. It returns the IDs in the same order.
func (f *folder) given(name string, history ...string) []string {
	f.t.Helper()
	ids := make([]string, len(history))
	for i, label := range slices.Backward(history) {
		id, err := f.play(name, label)
		f.NoError(err)
		ids[i] = id
		f.labels[name+" "+id] = label
	}
	return ids
}

func (f *folder) play(name, label string) (string, error) {
	if label == "m" {
		out, err := f.sdk.DeleteObject(f.ctx, &s3.DeleteObjectInput{Bucket: &f.bucket, Key: f.key(name)})
		if err != nil {
			return "", err
		}
		return idOf(out.VersionId), nil
	}
	out, err := f.sdk.PutObject(f.ctx, &s3.PutObjectInput{Bucket: &f.bucket, Key: f.key(name), Body: strings.NewReader(label)})
	if err != nil {
		return "", err
	}
	return idOf(out.VersionId), nil
}

func idOf(id *string) string {
	if aws.ToString(id) == "" {
		return vfs.NullVersion
	}
	return *id
}

func (f *folder) seed(versions ...s3test.Version) []string {
	f.t.Helper()
	for i := range versions {
		versions[i].Key = f.prefix + versions[i].Key
	}
	ids, err := f.server.Seed(f.bucket, versions...)
	f.NoError(err)
	return ids
}

func (f *folder) setVersioning(status types.BucketVersioningStatus) {
	f.t.Helper()
	_, err := f.sdk.PutBucketVersioning(f.ctx, &s3.PutBucketVersioningInput{
		Bucket: &f.bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: status},
	})
	f.NoError(err)
}

// left describes all that is stored, as sorted "name:label".
func (f *folder) left() []string {
	f.t.Helper()
	if f.server != nil {
		f.server.SetHooks(s3test.Hooks{})
		f.server.SetQuirks(s3test.Quirks{})
		f.server.SetLimits(s3test.Limits{})
	}
	entries, err := listVersions(f.ctx, f.sdk, f.bucket, f.prefix)
	f.NoError(err)
	var left []string
	for _, e := range entries {
		name := strings.TrimPrefix(e.Key, f.prefix)
		label, ok := f.labels[name+" "+e.VersionID]
		if e.DeleteMarker {
			label = "m"
		} else if !ok {
			label = "new"
		}
		left = append(left, name+":"+label)
	}
	slices.Sort(left)
	return left
}

func (f *folder) holds(want ...string) {
	f.t.Helper()
	f.ElementsMatch(want, f.left())
}

// content is what a reader sees, or "(missing)".
func (f *folder) content(name string) string {
	f.t.Helper()
	out, err := f.sdk.GetObject(f.ctx, &s3.GetObjectInput{Bucket: &f.bucket, Key: f.key(name)})
	if _, ok := errs.As[*types.NoSuchKey](err); ok {
		return "(missing)"
	}
	f.NoError(err)
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	f.NoError(err)
	return string(data)
}

func (f *folder) head(name string) *s3.HeadObjectOutput {
	f.t.Helper()
	out, err := f.sdk.HeadObject(f.ctx, &s3.HeadObjectInput{Bucket: &f.bucket, Key: f.key(name)})
	f.NoError(err)
	return out
}

// uploads returns the IDs of a file's unfinished uploads.
func (f *folder) uploads(name string) []string {
	f.t.Helper()
	out, err := f.sdk.ListMultipartUploads(f.ctx, &s3.ListMultipartUploadsInput{Bucket: &f.bucket, Prefix: f.key(name)})
	f.NoError(err)
	var ids []string
	for _, u := range out.Uploads {
		ids = append(ids, *u.UploadId)
	}
	return ids
}

func (f *folder) write(name, content string, opts ...vfs.WriteOption) error {
	return f.at(name).WriteFile(f.ctx, strings.NewReader(content), opts...)
}

func (f *folder) names(paths []vfs.Path, err error) []string {
	f.t.Helper()
	f.NoError(err)
	var names []string
	for _, p := range paths {
		names = append(names, strings.TrimPrefix(p.(*s3fs.Path).Key(), f.prefix))
	}
	return names
}

func (f *folder) ok(r vfs.Report, err error) vfs.Report {
	f.t.Helper()
	f.NoError(err)
	return r
}

func errOf[T any](_ T, err error) error { return err }

// noise is n bytes in which no part equals another.
func noise(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// listVersions uses the SDK's own decoding.
func listVersions(ctx context.Context, sdk *s3.Client, bucket, prefix string) ([]driver.Entry, error) {
	var entries []driver.Entry
	in := &s3.ListObjectVersionsInput{Bucket: &bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
	for {
		out, err := sdk.ListObjectVersions(ctx, in)
		if err != nil {
			return nil, err
		}
		decode := func(key *string) string {
			if decoded, err := url.QueryUnescape(aws.ToString(key)); err == nil && out.EncodingType != "" {
				return decoded
			}
			return aws.ToString(key)
		}
		for _, v := range out.Versions {
			entries = append(entries, driver.Entry{Key: decode(v.Key), VersionID: idOf(v.VersionId), Current: aws.ToBool(v.IsLatest)})
		}
		for _, m := range out.DeleteMarkers {
			entries = append(entries, driver.Entry{Key: decode(m.Key), VersionID: idOf(m.VersionId), Current: aws.ToBool(m.IsLatest), DeleteMarker: true})
		}
		if !aws.ToBool(out.IsTruncated) {
			return entries, nil
		}
		in.KeyMarker, in.VersionIdMarker = aws.String(decode(out.NextKeyMarker)), out.NextVersionIdMarker
	}
}

// setEnv replaces all that Open and the SDK read with these NAME=value pairs.
func setEnv(t *testing.T, vars ...string) {
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "S3_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	for _, v := range append([]string{"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + none, "AWS_SHARED_CREDENTIALS_FILE=" + none}, vars...) {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
}
