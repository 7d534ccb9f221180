package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
)

// asCommand makes the test binary act as verso.
const asCommand = "VERSO_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	// The tests must not reach whatever store this machine is set up for.
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"AWS_", "S3_", "AZURE_", "GOOGLE_", "STORAGE_", "VAULT_", "ETCD_MANAGER_"} {
			if strings.HasPrefix(name, prefix) {
				os.Unsetenv(name)
			}
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	os.Exit(m.Run())
}

var testNow = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

// shell runs verso in process. Its s3:// URLs go to a server with the bucket "bkt".
type shell struct {
	*testing.T
	cli.System
	program cli.Program
	ctx     context.Context
	server  *s3test.Server
	client  *s3.Client
	// oneStream sends stderr to stdout, as on a terminal.
	oneStream bool
}

func newShell(t *testing.T, kind s3test.BucketKind) *shell {
	server := s3test.New(t, s3test.WithoutSocket(), s3test.WithBucket("bkt", kind))
	server.SetClock(func() time.Time { return testNow })
	sh := bareShell(t)
	sh.server, sh.client = server, server.Client()
	s3fs.Register(sh.Mux, s3fs.WithEndpoint(server.URL), s3fs.WithClientOptions(func(o *s3.Options) {
		o.HTTPClient, o.Credentials = dated{server.HTTPClient()}, sh.client.Options().Credentials
	}))
	return sh
}

// dated makes the store's clock say testNow. s3test's own Date header follows package time.
type dated struct{ client *http.Client }

func (d dated) Do(req *http.Request) (*http.Response, error) {
	resp, err := d.client.Do(req)
	if err == nil {
		resp.Header.Set("Date", testNow.Format(http.TimeFormat))
	}
	return resp, err
}

// minioShell has a real MinIO with the bucket "bkt", which has Object Lock.
func minioShell(t *testing.T) *shell { return serverShell(t, realserver.MinIO(t)) }

func serverShell(t *testing.T, server *realserver.Server) *shell {
	for _, pair := range server.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	sh := bareShell(t)
	sh.Now, sh.client = time.Now, s3client.New(server)
	_, err := sh.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String("bkt"), ObjectLockEnabledForBucket: aws.Bool(true)})
	require.NoError(t, err)
	return sh
}

// bareShell opens URLs as the real command does.
func bareShell(t *testing.T) *shell {
	return &shell{T: t, ctx: t.Context(), program: program(), System: cli.System{
		Terminal: ui.Terminal{Now: func() time.Time { return testNow }, Zone: time.UTC, Columns: func(io.Writer) int { return 0 }},
		Program:  "verso",
		Mux:      cli.NewMux(),
		Getenv:   os.Getenv,
	}}
}

type outcome struct {
	exit        int
	out, errOut string
}

// run takes a line of words without quotes, and then any that need them.
func (sh *shell) run(exit int, line string, more ...string) outcome {
	sh.Helper()
	got := sh.try(append(strings.Fields(line), more...))
	require.Equal(sh, exit, got.exit, "the exit status")
	return got
}

func (sh *shell) try(args []string) outcome {
	sh.Helper()
	var out, errOut strings.Builder
	sys := sh.System
	sys.Stderr = &errOut
	if sys.Stdout == nil {
		sys.Stdout = &out
	}
	if sh.oneStream {
		sys.Stderr = sys.Stdout
	}
	if sys.Stdin == nil {
		sys.Stdin = strings.NewReader("piped")
	}
	got := outcome{sh.program.Run(sh.ctx, sys, args), out.String(), errOut.String()}
	sh.Logf("$ verso %q\n%s%s", args, got.out, got.errOut)
	return got
}

// seed stores histories such as "k: m v2 v1", newest first, a day apart and
// ending a day ago. m is a delete marker, and any other word is content.
func (sh *shell) seed(histories ...string) {
	for _, history := range histories {
		key, list, _ := strings.Cut(history, ": ")
		words := strings.Fields(list)
		for i := len(words) - 1; i >= 0; i-- {
			v := s3test.Version{Key: key, ModTime: testNow.Add(-time.Duration(i+1) * day), DeleteMarker: words[i] == "m"}
			if !v.DeleteMarker {
				v.Body = []byte(words[i])
			}
			sh.store(v)
		}
	}
}

func (sh *shell) store(versions ...s3test.Version) []string {
	ids, err := sh.server.Seed("bkt", versions...)
	require.NoError(sh, err)
	return ids
}

// holds checks the bucket's histories, written as for seed.
func (sh *shell) holds(want ...string) {
	sh.Helper()
	versions, err := sh.server.Versions("bkt", "")
	require.NoError(sh, err)
	var got []string
	for i, v := range versions {
		if i == 0 || v.Key != versions[i-1].Key {
			got = append(got, v.Key+":")
		}
		if v.DeleteMarker {
			v.Body = []byte("m")
		}
		got[len(got)-1] += " " + string(v.Body)
	}
	require.Equal(sh, want, got)
	require.Equal(sh, len(versions), sh.countEntries(), "entries that the SDK lists")
}

func (sh *shell) countEntries() int { return len(sh.keys()) }

// keys has a key for each of the bucket's versions and delete markers.
func (sh *shell) keys() []string { return slices.Concat(sh.listed("")) }

// listed asks the SDK for the key of each version and delete marker with a prefix.
func (sh *shell) listed(prefix string) (versions, markers []string) {
	pages := s3.NewListObjectVersionsPaginator(sh.client, &s3.ListObjectVersionsInput{Bucket: aws.String("bkt"), Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(sh.Context())
		require.NoError(sh, err)
		for _, v := range page.Versions {
			versions = append(versions, *v.Key)
		}
		for _, m := range page.DeleteMarkers {
			markers = append(markers, *m.Key)
		}
	}
	return versions, markers
}

// id returns the ID of a file's nth newest entry.
func (sh *shell) id(key string, n int) string {
	versions, err := sh.server.Versions("bkt", key)
	require.NoError(sh, err)
	return versions[n].ID
}

func (sh *shell) seedFiles(n int) {
	versions := make([]s3test.Version, n)
	for i := range versions {
		versions[i] = s3test.Version{Key: fmt.Sprintf("d/%05d", i), Size: 1024}
	}
	sh.store(versions...)
}

func writeFile(t *testing.T, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
}

func lastLine(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(lines[len(lines)-1])
}

// paste runs the command that an output ends with, in a shell with no variables set.
func (sh *shell) paste(exit int, out string) outcome {
	sh.Helper()
	settings, line, ok := strings.Cut(lastLine(out), "verso ")
	require.True(sh, ok, "the output ends with a command")
	env := map[string]string{}
	line = strings.ReplaceAll(line, "'", "")
	for setting := range strings.FieldsSeq(strings.ReplaceAll(settings, "'", "")) {
		name, value, ok := strings.Cut(setting, "=")
		require.True(sh, ok, "only variables precede the command")
		env[name] = value
	}
	fresh := *sh
	fresh.Getenv = func(name string) string { return env[name] }
	return fresh.run(exit, line)
}

func assertOneSentence(t *testing.T, got outcome, want string) {
	t.Helper()
	assert.Empty(t, got.out)
	sentence := lastLine(got.errOut)
	assert.Regexp(t, `^(Reading --.*\n)?verso: .*\n$`, got.errOut)
	assert.Contains(t, sentence, want)
	assert.NotRegexp(t, `With[A-Z]|operation error|StatusCode|RequestID`, sentence)
}
