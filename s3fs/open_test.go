package s3fs_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func writeTemp(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func TestOpenFindsItsSettings(t *testing.T) {
	server := s3test.New(t, s3test.WithBucket("bucket", s3test.Versioned))
	var last atomic.Pointer[http.Request]
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		last.Store(r.HTTP)
		return s3test.Fault{}
	}})
	profiles := writeTemp(t, "[profile p]\nregion = r-profile\nendpoint_url = "+server.URL+"\naws_access_key_id = profile\naws_secret_access_key = s\n")
	keys := []string{"AWS_ACCESS_KEY_ID=aws", "AWS_SECRET_ACCESS_KEY=s"}
	for _, c := range []struct {
		name, url   string
		env         []string
		opts        []s3fs.Option
		key, region string
	}{
		{"the SDK's variables", "s3://bucket/k", append([]string{"AWS_ENDPOINT_URL=" + server.URL}, keys...), nil, "aws", "us-east-1"},
		{"S3 variables come first", "do://bucket/k", append([]string{
			"AWS_ENDPOINT_URL=ftp://unused", "AWS_REGION=r-aws",
			"S3_ENDPOINT=" + server.URL, "S3_REGION=r-s3", "S3_ACCESS_KEY_ID=s3", "S3_SECRET_ACCESS_KEY=s",
		}, keys...), nil, "s3", "r-s3"},
		{"newlines and blanks", "s3://bucket/k", []string{
			"S3_ENDPOINT= ", "S3_REGION=", "S3_ACCESS_KEY_ID=\n", "AWS_ENDPOINT_URL_S3=" + server.URL + "/\n", "AWS_REGION=r-aws\n",
			"AWS_ACCESS_KEY_ID=aws\n", "AWS_SECRET_ACCESS_KEY=s\r\n", "AWS_SESSION_TOKEN=token\n", "AWS_PROFILE=",
		}, nil, "aws", "r-aws"},
		{"a profile", "s3://bucket/k", []string{"AWS_CONFIG_FILE=" + profiles + "\n", "AWS_PROFILE=p\n"}, nil, "profile", "r-profile"},
		{"a profile in the URL", "s3://bucket/k?profile=p", append([]string{"AWS_CONFIG_FILE=" + profiles}, keys...), nil, "profile", "r-profile"},
		{"options", "hos://bucket/k", append([]string{"S3_REGION=r-s3"}, keys...),
			[]s3fs.Option{s3fs.WithEndpoint(server.URL), nil, s3fs.WithRegion("r-option")}, "aws", "r-option"},
		{"URL options", "linode://bucket/k?endpoint=" + server.URL + "&region=r-url", keys, []s3fs.Option{s3fs.WithRegion("r-option")}, "aws", "r-url"},
	} {
		t.Run(c.name, func(t *testing.T) {
			setEnv(t, c.env...)
			var mux vfs.Mux
			s3fs.Register(&mux, append(c.opts, onlyTo(server))...)
			p, err := mux.Open(t.Context(), c.url)
			require.NoError(t, err)
			assert.Equal(t, c.url, p.String())
			require.NoError(t, p.WriteFile(t.Context(), strings.NewReader("x")))
			assert.Equal(t, server.URL+"/bucket/k", "http://"+last.Load().Host+last.Load().URL.Path)
			assert.Regexp(t, "Credential="+c.key+`/\d+/`+c.region+"/s3/", last.Load().Header.Get("Authorization"))
		})
	}
}

// onlyTo keeps every request on the test's server, whatever host it names.
func onlyTo(server *s3test.Server) s3fs.Option {
	return s3fs.WithClientOptions(func(o *s3.Options) { o.HTTPClient = server.HTTPClient() })
}

func TestEndpointImpliesPathStyleUnlessToldOtherwise(t *testing.T) {
	server := s3test.New(t)
	var host atomic.Value
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		host.Store(r.HTTP.Host)
		return s3test.Fault{Code: "AccessDenied"}
	}})
	setEnv(t, append(server.Env(), "S3_ENDPOINT=http://store.invalid")...)
	for url, want := range map[string]string{"s3://bucket/k": "store.invalid", "s3://bucket/k?path_style=false": "bucket.store.invalid"} {
		p, err := s3fs.Open(t.Context(), url, onlyTo(server))
		require.NoError(t, err)
		require.ErrorIs(t, errOf(p.ReadFile(t.Context())), fs.ErrPermission)
		assert.Equal(t, want, host.Load())
	}
}

func TestEndpointWithoutASchemeIsHTTPS(t *testing.T) {
	server := s3test.New(t)
	setEnv(t, append(server.Env(), "S3_ENDPOINT="+strings.TrimPrefix(server.URL, "http://"))...)
	p, err := s3fs.Open(t.Context(), "s3://bucket/k")
	require.NoError(t, err)
	assert.ErrorContains(t, errOf(p.Stat(t.Context())), "start it with http://")
}

func TestOpenRefusesWhatCannotWork(t *testing.T) {
	for _, c := range []struct{ url, env, want string }{
		{"s3://", "", "name is missing"},
		{"s3://my bucket/k", "", "not a bucket's name"},
		{"s3://../k", "", "not a bucket's name"},
		{"gs://bucket/k", "", "not an S3 scheme"},
		{"scw://bucket/k", "", "set S3_ENDPOINT"},
		{"s3://bucket/k?path_style=maybe", "", "true or false"},
		{"s3://bucket/k?requester_pays=maybe&tags=false", "", "requester_pays"},
		{"s3://bucket/k", "S3_ENDPOINT=https://id:hunter2@store.invalid", "credentials do not belong"},
		{"s3://bucket/k", "AWS_ENDPOINT_URL=ftp://store.invalid", "https://host"},
		{"s3://bucket/k", "S3_ENDPOINT=https://store.invalid/bucket/", "leave out /bucket"},
		{"s3://bucket/k", "S3_REGION=eu west", "region"},
		{"s3://bucket/k", "S3_SECRET_ACCESS_KEY=hunter2", "both or neither"},
		{"s3://bucket/k", "AWS_PROFILE=absent", `profile "absent" does not exist`},
		{"s3://bucket/k", "AWS_CA_BUNDLE=" + filepath.Join(t.TempDir(), "absent"), "could not be loaded"},
	} {
		t.Run(c.want, func(t *testing.T) {
			setEnv(t, slices.DeleteFunc([]string{c.env}, func(v string) bool { return v == "" })...)
			_, err := s3fs.Open(t.Context(), c.url)
			require.ErrorContains(t, err, c.want)
			assert.NotErrorIs(t, err, fs.ErrNotExist)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestWebIdentityComesBeforeTheProfileVariableAsInTheSDK(t *testing.T) {
	server := s3test.New(t, s3test.WithBucket("bucket", s3test.Versioned))
	setEnv(t, "AWS_ENDPOINT_URL="+server.URL, "AWS_PROFILE=p",
		"AWS_CONFIG_FILE="+writeTemp(t, "[profile p]\naws_access_key_id = profile\naws_secret_access_key = s\n"),
		"AWS_WEB_IDENTITY_TOKEN_FILE="+filepath.Join(t.TempDir(), "absent-token"), "AWS_ROLE_ARN=arn:aws:iam::1:role/r")
	p, err := s3fs.Open(t.Context(), "s3://bucket/k")
	require.NoError(t, err)
	assert.ErrorContains(t, p.Remove(t.Context()), "absent-token")
	assert.Zero(t, server.Counts().Total(), "nothing is done as the profile")
}

func TestNewWithUnusableArgumentsSendsNothing(t *testing.T) {
	server := s3test.New(t, s3test.WithBucket("bucket", s3test.Versioned))
	for _, p := range []*s3fs.Path{
		s3fs.New(server.Client(), ""), s3fs.New(server.Client(), "bucket/prefix"), s3fs.New(server.Client(), "s3://bucket"),
		s3fs.New(nil, "bucket"), s3fs.New(server.Client(), "bucket", s3fs.WithPartSize(1)),
	} {
		assert.ErrorIs(t, p.Join("k").Remove(t.Context()), fs.ErrInvalid)
		assert.ErrorIs(t, errOf(p.Join("k").Stat(t.Context())), fs.ErrInvalid)
	}
	assert.Zero(t, server.Counts().Total())
}

func TestMissingCredentialsAreNamedAndAreNotAMissingFile(t *testing.T) {
	server := s3test.New(t, s3test.WithBucket("bucket", s3test.Versioned))
	cases := map[string][]string{
		"no credentials were found; set AWS_ACCESS_KEY_ID": nil,
		"credentials could not be loaded": {
			"AWS_WEB_IDENTITY_TOKEN_FILE=" + filepath.Join(t.TempDir(), "absent"), "AWS_ROLE_ARN=arn:aws:iam::1:role/r",
		},
	}
	if runtime.GOOS != "windows" {
		cases["credential_process"] = []string{"AWS_CONFIG_FILE=" + writeTemp(t, "[default]\ncredential_process = echo hunter2\n")}
	}
	for want, env := range cases {
		t.Run(want, func(t *testing.T) {
			setEnv(t, append(env, "AWS_ENDPOINT_URL="+server.URL)...)
			p, err := s3fs.Open(t.Context(), "s3://bucket/k")
			require.NoError(t, err)
			for _, err := range []error{errOf(p.Stat(t.Context())), errOf(p.ReadFile(t.Context())), p.Remove(t.Context()), p.RemoveAllVersions(t.Context())} {
				require.ErrorContains(t, err, want)
				assert.NotErrorIs(t, err, fs.ErrNotExist)
				assert.NotErrorIs(t, err, vfs.ErrTransient)
				assert.NotContains(t, err.Error(), "hunter2")
			}
		})
	}
}

func TestRegionIsFollowedOnceAndNeedsNoLookUp(t *testing.T) {
	for op, run := range map[string]func(*folder) error{
		"PutObject":  func(f *folder) error { return f.write("k", "v2") },
		"HeadObject": func(f *folder) error { return errOf(f.at("k").Stat(f.ctx)) },
		"ListObjectVersions": func(f *folder) error {
			return errOf(vfs.Purge(f.ctx, f.at("k"), vfs.WithDryRun(), vfs.WithNoLockCheck()))
		},
	} {
		for region, want := range map[string]int{"": 3, "eu-west-3": 2} {
			simulate(t, s3test.Versioned, func(f *folder) {
				f.given("k", "v1")
				f.server.SetQuirks(s3test.Quirks{
					BucketRegions: map[string]string{f.bucket: "eu-west-3"}, Deny: []string{"s3:GetBucketLocation", "s3:ListBucket"},
				})
				f.server.ResetCounts()
				f.open(s3fs.WithRegion(region))
				f.NoError(run(f))
				f.NoError(run(f))
				requests := map[string]int{op: want}
				if op == "PutObject" { // the first write asks which server it is
					requests = map[string]int{"HeadBucket": want - 1, op: 2}
				}
				f.Equal(requests, f.server.Counts().Requests)
				if f.server.SetQuirks(s3test.Quirks{}); op == "PutObject" {
					f.Equal("v2", f.content("k"))
				}
			})
		}
	}
}

func TestKopsACLIsThatOfEachNewVersionThatNamesNone(t *testing.T) {
	ctx := t.Context()
	server := s3test.New(t, s3test.WithBucket("bucket", s3test.Versioned))
	open := func(acl string) (*s3fs.Path, error) {
		setEnv(t, append(server.Env(), "KOPS_STATE_S3_ACL="+acl)...)
		return s3fs.Open(ctx, "s3://bucket")
	}
	_, err := open("everybody")
	require.ErrorIs(t, err, fs.ErrInvalid)
	require.ErrorContains(t, err, "KOPS_STATE_S3_ACL")

	unset, err := open("")
	require.NoError(t, err)
	require.NoError(t, unset.Join("restored").WriteFile(ctx, strings.NewReader("x")))
	require.NoError(t, unset.Join("restored").Remove(ctx))

	const owner = "bucket-owner-full-control"
	root, err := open(owner + "\n")
	require.NoError(t, err)
	require.NoError(t, root.Join("written").WriteFile(ctx, strings.NewReader("x")))
	require.NoError(t, root.Join("named").WriteFile(ctx, strings.NewReader("x"), vfs.WithACL("private")))
	require.NoError(t, errOf(vfs.Copy(ctx, root.Join("named"), root.Join("copied"))))
	require.NoError(t, errOf(vfs.Undelete(ctx, root.Join("restored"))))

	versions, err := server.Versions("bucket", "")
	require.NoError(t, err)
	acls := map[string][]string{}
	for _, v := range versions {
		acls[v.Key] = append(acls[v.Key], v.Header.Get("X-Amz-Acl"))
	}
	assert.Equal(t, map[string][]string{"written": {owner}, "named": {"private"}, "copied": {owner}, "restored": {owner, "", ""}}, acls)
}

func TestAProfileForOneServerIsRefusedWhileAVariableNamesAnother(t *testing.T) {
	config := writeTemp(t, "[profile own]\nendpoint_url = http://127.0.0.1:2/\n[profile keys]\nregion = eu-west-1\n")
	setEnv(t, "S3_ENDPOINT=http://127.0.0.1:1", "AWS_CONFIG_FILE="+config)
	_, err := s3fs.Open(t.Context(), "s3://bucket/k?profile=own")
	require.ErrorIs(t, err, fs.ErrInvalid)
	for _, options := range []string{"profile=keys", "profile=own&endpoint=http://127.0.0.1:2"} {
		_, err = s3fs.Open(t.Context(), "s3://bucket/k?"+options)
		require.NoError(t, err)
	}
	t.Setenv("S3_ENDPOINT", "http://127.0.0.1:2")
	_, err = s3fs.Open(t.Context(), "s3://bucket/k?profile=own")
	require.NoError(t, err)
}
