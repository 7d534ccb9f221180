package vfstest

import (
	"io"
	"io/fs"
	"strings"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

var copyCases = []testCase{
	{"WithinTheStore", copyWithin},
	{"ToAndFromAnotherStore", copyAcross},
	{"KeepsHeadersAndTags", copyLabels},
	{"OnTheServerMovesNoData", copyOnServer},
	{"OfAnOldVersion", copyVersion},
	{"ThatIsRefusedWritesNothing", copyRefused},
}

func (f *fixture) copy(src, dst vfs.Path, opts ...vfs.CopyOption) vfs.CopyResult {
	f.t.Helper()
	done, err := vfs.Copy(f.ctx, src, dst, opts...)
	f.NoError(err)
	info, err := dst.Stat(f.ctx)
	f.NoError(err)
	f.Equal([]any{info.Size, info.ETag}, []any{done.Size, done.ETag}, "the result describes the copy")
	f.Contains([]string{info.VersionID, ""}, done.VersionID)
	return done
}

func described() []vfs.WriteOption {
	return []vfs.WriteOption{vfs.WithContentType("text/x-test"), vfs.WithMetadata(map[string]string{"cluster": "Prod 1"})}
}

func (f *fixture) isDescribed(p vfs.Path) {
	f.t.Helper()
	info, err := p.Stat(f.ctx)
	f.NoError(err)
	f.Equal("text/x-test", info.ContentType)
	f.Equal(map[string]string{"cluster": "Prod 1"}, info.Metadata)
}

func copyWithin(f *fixture) {
	const name = "a b+c%20ü"
	hasMetadata := f.tryWrite(name, strings.NewReader("new"), described()...)
	if !hasMetadata {
		f.write(name, "new")
	}
	f.write("to/"+name, "old")
	f.Empty(f.copy(f.at(name), f.at("to/"+name)).Dropped)
	f.reads(f.at("to/"+name), "new")
	if hasMetadata {
		f.isDescribed(f.at("to/" + name))
	}
	f.Equal([]string{name, "to/" + name}, f.live())
}

func copyAcross(f *fixture) {
	other := memfs.New("other")
	for name, size := range map[string]int64{"empty": 0, "small": 10, "streamed": streamed} {
		if size == streamed && f.Limits.NoLargeFiles {
			continue
		}
		data, err := io.ReadAll(noise(size))
		f.NoError(err)
		f.NoError(other.Join(name).WriteFile(f.ctx, strings.NewReader(string(data)), described()...))
		done := f.copy(other.Join(name), f.at(name))
		f.copy(f.at(name), other.Join("back"))
		f.reads(other.Join("back"), string(data))
		if len(done.Dropped) == 0 {
			f.isDescribed(other.Join("back"))
		} else {
			f.True(f.Limits.NoMetadata, "dropped: %v", done.Dropped)
		}
	}
}

func copyLabels(f *fixture) {
	want := f.writeLabelled("k", 10)
	f.Empty(f.copy(f.at("k"), f.at("within")).Dropped)
	f.isLabelled("within", want)

	other := memfs.New("other").Join("k")
	f.Subset([]string{"encryption"}, f.copy(f.at("k"), other).Dropped)
	f.Empty(f.copy(other, f.at("back")).Dropped)
	f.isLabelled("back", want)
}

func copyOnServer(f *fixture) {
	f.need(!f.Limits.NoServerCopy, "a server that copies")
	upload := f.writeAndNameRequest("k", "content")
	ctx := f.beforeRequests(func(name string) {
		if name == upload {
			f.t.Errorf("the copy was sent as a file is, with %s", name)
		}
	})
	f.NoError(errOf(vfs.Copy(ctx, f.at("k"), f.at("copy"))))
	f.reads(f.at("copy"), "content")
}

func copyVersion(f *fixture) {
	f.needHistory()
	ids := f.given("k", "v2", "v1")
	f.copy(f.at("k"), f.at("old"), vfs.WithVersion(ids["v1"]))
	f.reads(f.at("old"), "v1")
	f.copy(f.at("k"), f.at("k"), vfs.WithVersion(ids["v1"]))
	f.reads(f.at("k"), "v1")
	f.Len(f.dataIDs("k"), 3)
}

func copyRefused(f *fixture) {
	f.files("k")
	f.isNotExist(errOf(vfs.Copy(f.ctx, f.at("missing"), f.at("to"))))
	f.ErrorIs(errOf(vfs.Copy(f.ctx, f.at("k"), f.at("k"))), fs.ErrInvalid)
	f.ErrorIs(errOf(vfs.Copy(f.ctx, f.at("k"), f.at(".."))), fs.ErrInvalid)
	f.Len(f.stored(), 1)
}
