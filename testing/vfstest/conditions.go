package vfstest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/versofs/versofs/vfs"
)

func (f *fixture) written(name string, data io.Reader, opts ...vfs.WriteOption) vfs.Info {
	f.t.Helper()
	info, err := vfs.Write(f.ctx, f.at(name), data, opts...)
	f.NoError(err)
	return info
}

// sizes has one for each way in which the store is written to.
func (f *fixture) sizes() []int64 {
	if f.Limits.NoLargeFiles {
		return []int64{10}
	}
	return []int64{10, streamed}
}

func writeDescribes(f *fixture) {
	var labels vfs.WriteOption
	if !f.Limits.NoMetadata {
		labels = vfs.WithMetadata(map[string]string{"Owner": "a"})
	}
	condition := vfs.WithIfAbsent()
	for _, size := range append(f.sizes(), 0) {
		wrote := f.written("k", noise(size), labels, condition)
		now := f.stat("k")
		f.Equal(size, wrote.Size)
		f.Equal(now.ETag, wrote.ETag)
		f.Equal(now.VersionID, wrote.VersionID)
		f.Equal(now.Metadata, wrote.Metadata)
		condition = vfs.WithIfUnchanged(wrote)
	}
	f.isExist(errOf(vfs.Write(f.ctx, f.at("k"), noise(1), vfs.WithIfAbsent())))
}

func unexpectedData(f *fixture) {
	for _, size := range f.sizes() {
		f.write("k", "old")
		sum := sha256.New()
		f.NoError(errOf(io.Copy(sum, noise(size))))
		right := vfs.Checksums{SHA256: fmt.Sprintf("%X", sum.Sum(nil))}
		oneWrong := vfs.Checksums{SHA256: right.SHA256, CRC32: "00000000"}
		for _, unmet := range []vfs.WriteOption{vfs.WithSize(0), vfs.WithSize(size - 1), vfs.WithSize(size + 1), vfs.WithChecksums(oneWrong)} {
			f.ErrorIs(f.at("k").WriteFile(f.ctx, noise(size), unmet), vfs.ErrDamaged)
			f.reads(f.at("k"), "old")
		}
		f.written("k", noise(size), vfs.WithSize(size), vfs.WithChecksums(right))
		f.Equal(size, f.stat("k").Size)

		f.write("copy", "old")
		f.ErrorIs(errOf(vfs.Copy(f.ctx, f.at("k"), f.at("copy"), vfs.WithChecksums(oneWrong))), vfs.ErrDamaged)
		f.reads(f.at("copy"), "old")
		f.copy(f.at("k"), f.at("copy"), vfs.WithSize(size), vfs.WithChecksums(right))
	}
}

func sameBytesAgain(f *fixture) {
	f.needHistory()
	first := f.written("k", strings.NewReader("v1"))
	f.write("k", "v2")
	f.write("k", "v1")
	f.write("other", "v3")
	f.ErrorIs(f.at("k").WriteFile(f.ctx, strings.NewReader("v3"), vfs.WithIfUnchanged(first)), vfs.ErrConflict)
	f.ErrorIs(errOf(vfs.Copy(f.ctx, f.at("other"), f.at("k"), vfs.WithIfUnchanged(first))), vfs.ErrConflict)
	f.ErrorIs(vfs.RemoveIfUnchanged(f.ctx, f.at("k"), first), vfs.ErrConflict)
	f.reads(f.at("k"), "v1")
}

func removeIfUnchanged(f *fixture) {
	mine := f.written("lock", strings.NewReader("mine"))
	theirs := f.written("lock", strings.NewReader("theirs"))
	f.ErrorIs(vfs.RemoveIfUnchanged(f.ctx, f.at("lock"), mine), vfs.ErrConflict)
	f.reads(f.at("lock"), "theirs")
	f.NoError(vfs.RemoveIfUnchanged(f.ctx, f.at("lock"), theirs))
	f.Empty(f.live())
	f.ErrorIs(vfs.RemoveIfUnchanged(f.ctx, f.at("lock"), theirs), vfs.ErrConflict)
}

func restoreIfUnchanged(f *fixture) {
	f.needHistory()
	good := f.written("k", strings.NewReader("good"))
	bad := f.written("k", strings.NewReader("bad"))
	newer := f.written("k", strings.NewReader("newer"))
	_, err := vfs.RestoreIfUnchanged(f.ctx, f.at("k"), good.VersionID, bad)
	f.need(!errors.Is(err, errors.ErrUnsupported), "a store that restores")
	f.ErrorIs(err, vfs.ErrConflict)
	f.reads(f.at("k"), "newer")
	f.NoError(errOf(vfs.RestoreIfUnchanged(f.ctx, f.at("k"), good.VersionID, newer)))
	f.reads(f.at("k"), "good")
}

func copyConditions(f *fixture) {
	from, to := f.at("from"), f.at("to")
	f.write("from", "v1")
	f.copy(from, to, vfs.WithIfAbsent())
	first := f.stat("to")
	f.write("from", "v2")
	f.isExist(errOf(vfs.Copy(f.ctx, from, to, vfs.WithIfAbsent())))
	f.reads(to, "v1")
	f.copy(from, to, vfs.WithIfUnchanged(first))
	f.write("from", "v3")
	f.ErrorIs(errOf(vfs.Copy(f.ctx, from, to, vfs.WithIfUnchanged(first))), vfs.ErrConflict)
	f.reads(to, "v2")
}

func copyOptions(f *fixture) {
	want := f.writeLabelled("from", 10)
	given := []vfs.CopyOption{vfs.WithContentType("text/x-copy"), vfs.WithMetadata(map[string]string{"Owner": "a"})}
	if f.Limits.NoMetadata {
		if _, err := vfs.Copy(f.ctx, f.at("from"), f.at("to"), given...); err != nil {
			f.ErrorIs(err, errors.ErrUnsupported)
			f.NotContains(f.keys(), "to")
			return
		}
	}
	if want.Headers != (vfs.Headers{}) {
		given = append(given, vfs.WithHeaders(vfs.Headers{ContentLanguage: "fr"}))
		want.Headers.ContentLanguage = "fr"
	}
	if want.Tags != nil {
		given = append(given, vfs.WithTags(map[string]string{"team": "dev"}))
		want.Tags = maps.Clone(want.Tags)
		want.Tags["team"] = "dev"
	}
	f.Empty(f.copy(f.at("from"), f.at("to"), given...).Dropped)
	f.isLabelled("to", want)
	f.Equal("text/x-copy", f.stat("to").ContentType)
	f.Equal(map[string]string{"owner": "a"}, f.stat("to").Metadata)
}
