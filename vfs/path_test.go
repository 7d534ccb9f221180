package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestJoinForgivesSpareSlashes(t *testing.T) {
	p := newFake(t, nil).path("").Join("/a//b/", "c")
	assert.Equal(t, "fake://b/a/b/c", p.String())
	assert.Equal(t, "c", p.Base())
}

func TestJoinNeitherClimbsNorStandsStill(t *testing.T) {
	f := newFake(t, tree{"state/a": {"v1"}, "state": {"v1"}})
	for _, elems := range [][]string{nil, {""}, {"/"}, {"."}, {".."}, {"a/../a"}, {"", "a"}, {"a", ""}} {
		p := f.path("state").Join(elems...)
		_, statErr := p.Stat(t.Context())
		_, listErr := p.ReadDir(t.Context())
		_, urlErr := driver.ParseURL(p.String())
		for _, err := range []error{
			statErr, listErr, urlErr, p.Remove(t.Context()), p.RemoveAll(t.Context()), p.RemoveAllVersions(t.Context()),
			p.Join("a").Remove(t.Context()), p.WriteFile(t.Context(), strings.NewReader("")),
		} {
			assert.ErrorIs(t, err, fs.ErrInvalid, "%q", elems)
		}
	}
	assert.Empty(t, f.deletes)
}

func TestAListedFolderIsNotTheFileOfItsName(t *testing.T) {
	f := newFake(t, tree{"a": {"v1"}})
	folder := f.path("a/")
	assert.True(t, vfs.IsFolder(folder))
	assert.Equal(t, "a", folder.Base())
	assert.ErrorIs(t, folder.Remove(t.Context()), fs.ErrInvalid)
	assert.ErrorIs(t, folder.RemoveAllVersions(t.Context()), fs.ErrInvalid)
	assert.Empty(t, f.deletes)
}

func TestParseURL(t *testing.T) {
	for raw, want := range map[string]string{
		"s3://b":                          "",
		"S3://b//a//c/":                   "a/c",
		"s3://b/50%25 #*+":                "50%25 #*+",
		"s3://b/a//..%3F%25?escaped=true": "a//..?%",
		"s3://b/a?versions=true":          "a",
	} {
		u, err := driver.ParseURL(raw, "versions")
		require.NoError(t, err, raw)
		assert.Equal(t, [3]string{"s3", "b", want}, [3]string{u.Scheme, u.Host, u.Key})
	}
}

func TestABadURLNamesItsFaultAndNoSecret(t *testing.T) {
	for raw, want := range map[string]string{
		"b/key":                        "scheme",
		"s3://b/a/../c":                `".."`,
		"s3://b/state\n":               "line break",
		"s3://b/what?":                 "%3F",
		"s3://b/a?sig=SECRET":          `unknown option "sig"`,
		"s3://id:SECRET@b/a":           "credentials",
		"s3://id:SEC/SECRET@b/a":       "credentials",
		"s3://b/a?escaped=SECRET":      "true or false",
		"s3://b/%zz?escaped=true":      "escape",
		"s3://b/a?escaped=1&escaped=0": "twice",
	} {
		_, err := driver.ParseURL(raw)
		require.ErrorIs(t, err, fs.ErrInvalid, raw)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "SECRET")
	}
}

func FuzzAPathsURLOpensAsThatPath(f *testing.F) {
	for _, key := range []string{"", "/", "a", "a/", "a//", "/a", "a/../b", "a?b", "%41", "a\n", "\xff?", " a "} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		u, err := driver.ParseURL(newFake(t, nil).path(key).String())
		require.NoError(t, err)
		if u.Key != key { // a folder prints without its slash
			assert.Equal(t, key, u.Key+"/")
			assert.NotEmpty(t, u.Key, "a folder became the root")
		}
	})
}

func FuzzParseURL(f *testing.F) {
	for _, raw := range []string{"s3://b/a", "s3://b/%2F?escaped=true", "file:///a//b/", "s3://b?x"} {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := driver.ParseURL(raw)
		if err != nil {
			require.ErrorIs(t, err, fs.ErrInvalid)
		} else if !strings.Contains(raw, "?") {
			assert.NotContains(t, "/"+u.Key+"/", "/../")
			assert.NotContains(t, u.Key, "//")
		}
	})
}

func TestRel(t *testing.T) {
	f := newFake(t, nil)
	type wrapped struct{ vfs.Path }
	for _, c := range [][3]string{{"a", "a/b/c", "b/c"}, {"", "a", "a"}, {"a/", "a//b/", "/b"}, {"a", "a", "."}, {"a", "ab", ""}, {"a/b", "a", ""}} {
		for _, target := range []vfs.Path{f.path(c[1]), wrapped{f.path(c[1])}} {
			rel, err := vfs.Rel(f.path(c[0]), target)
			assert.Equal(t, c[2], rel)
			assert.Equal(t, c[2] == "", err != nil)
		}
	}
}

func TestTheMuxTakesNoMistypedURLForALocalPath(t *testing.T) {
	var mux vfs.Mux
	var opened []string
	for _, scheme := range []string{"s3", "file"} {
		mux.Handle(scheme, func(_ context.Context, url string) (vfs.Path, error) {
			opened = append(opened, scheme+" "+url)
			return nil, fmt.Errorf("credentials file: %w", fs.ErrNotExist)
		})
	}
	for _, url := range []string{"S3://b/k", "dir/file", "", " s3://b/k", "s3:/b/k", "s3:b", "gs://b/k"} {
		_, err := mux.Open(t.Context(), url)
		require.Error(t, err)
		assert.NotErrorIs(t, err, fs.ErrNotExist)
		assert.Equal(t, url == "gs://b/k", errors.Is(err, errors.ErrUnsupported))
	}
	assert.Equal(t, []string{"s3 S3://b/k", "file dir/file"}, opened)
}
