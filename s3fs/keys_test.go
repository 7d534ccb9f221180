package s3fs_test

import (
	"io/fs"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/mirror"
)

// exactly opens a key as it is, through a client that has not yet met the server.
func (f *folder) exactly(name string) vfs.Path {
	f.t.Helper()
	o := f.sdk.Options()
	p, err := s3fs.Open(f.ctx, "s3://"+f.bucket+"/"+f.prefix+url.PathEscape(name)+"?escaped=true", s3fs.WithEndpoint(*o.BaseEndpoint),
		s3fs.WithClientOptions(func(own *s3.Options) { own.Credentials, own.HTTPClient = o.Credentials, o.HTTPClient }))
	f.NoError(err)
	return p
}

// refusesToMistake is for the names that a server takes for "a/b".
func refusesToMistake(names ...string) serverCase {
	return serverCase{"KeyThatWouldReachAnotherIsRefused", "versioned", func(f *folder) {
		f.given("a/b", "precious")
		f.given("source", "other")
		for _, name := range names {
			for what, err := range map[string]error{
				"write":       f.exactly(name).WriteFile(f.ctx, strings.NewReader("x")),
				"long write":  f.exactly(name).WriteFile(f.ctx, strings.NewReader(strings.Repeat("x", 6*mib))),
				"create":      f.exactly(name).CreateFile(f.ctx, strings.NewReader("x")),
				"copy to":     errOf(vfs.Copy(f.ctx, f.exactly("source"), f.exactly(name))),
				"copy from":   errOf(vfs.Copy(f.ctx, f.exactly(name), memfs.New("m").Join("k"))),
				"read":        errOf(f.exactly(name).ReadFile(f.ctx)),
				"stat":        errOf(f.exactly(name).Stat(f.ctx)),
				"remove":      f.exactly(name).Remove(f.ctx),
				"batch entry": f.deleteInABatch(name),
			} {
				f.ErrorIs(err, fs.ErrInvalid, "%s %s", what, name)
			}
			f.Error(f.exactly(name).RemoveAllVersions(f.ctx), name)
		}
		f.Equal("precious", f.content("a/b"))
	}}
}

func (f *folder) deleteInABatch(name string) error {
	results, err := s3fs.BackendOf(f.sdk, f.bucket).Delete(f.ctx, driver.DeleteRequest{Entries: []driver.Entry{{Key: *f.key("none")}, {Key: *f.key(name)}}})
	f.NoError(err)
	f.NoError(results[0].Err)
	return results[1].Err
}

// refusesToHide is for the names that a server would store and never list.
func refusesToHide(names ...string) serverCase {
	return serverCase{"KeyThatNoListingWouldShowIsRefused", "versioned", func(f *folder) {
		for _, name := range names {
			f.ErrorIs(f.exactly(name).WriteFile(f.ctx, strings.NewReader("x")), fs.ErrInvalid, name)
			f.Equal("(missing)", f.content(name))
		}
		f.NoError(f.write("a.b/..c/.d/e.versions.txt", "x"))
		f.holds("a.b/..c/.d/e.versions.txt:new")
	}}
}

// misnamedCase is for a server that lists a control character as U+FFFD.
var misnamedCase = serverCase{"FileThatIsListedUnderAnotherNameFails", "versioned", func(f *folder) {
	const misnamed, lookalike = "a\x01b", "c\uFFFDd"
	f.given(misnamed, "v2", "v1")
	for _, sweep := range []func() (vfs.Report, error){
		func() (vfs.Report, error) { return vfs.PruneTree(f.ctx, f.dir, vfs.PrunePolicy{KeepNone: true}) },
		func() (vfs.Report, error) { return vfs.PurgeTree(f.ctx, f.dir) },
	} {
		f.given(lookalike, "v2", "v1")
		report, err := sweep()
		f.ErrorContains(err, "in place of a control character")
		f.EqualValues(1, report.Failed.Files)
		f.EqualValues(1, report.Removed.Files, "a name that really has U+FFFD goes")
		f.Equal("v2", f.content(misnamed))
	}
	// SeaweedFS names it correctly among the current files.
	to := memfs.New("m")
	_, err := mirror.Sync(f.ctx, f.dir, to.Join("t"), mirror.Options{})
	f.Equal(len(to.Dump()) == 1, err == nil, err)
	_, err = vfs.RemoveTree(f.ctx, f.dir)
	f.Equal(f.content(misnamed) == "(missing)", err == nil, err)

	f.NoError(f.at(misnamed).RemoveAllVersions(f.ctx))
	f.holds()
}}

var (
	seaweedFSKeyCases = []serverCase{misnamedCase, refusesToMistake(`a\b`, "a//b", "a/./b", "x/../a/b"), refusesToHide("k.versions/a", ".uploads/a")}
	versityGWKeyCases = []serverCase{misnamedCase, refusesToMistake("a//b", "a/./b", "x/../a/b"), refusesToHide(".sgwtmp/a", "d/.sgwtmp")}
)

func TestKeysThatSeaweedFSCannotHoldFail(t *testing.T) {
	for _, c := range seaweedFSKeyCases {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, s3test.Versioned, func(f *folder) {
				f.server.SetQuirks(seaweedFSQuirks)
				c.run(f)
			})
		})
	}
}

func TestAStoreThatKeepsKeysAsTheyAreTakesUncleanOnes(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		for _, name := range []string{`a\b`, "a//b", "a/./b", "k.versions/a", ".sgwtmp"} {
			f.NoError(f.exactly(name).WriteFile(f.ctx, strings.NewReader(name)))
			f.Equal(name, f.content(name))
			f.NoError(f.exactly(name).RemoveAllVersions(f.ctx))
		}
		f.holds()
	})
}
