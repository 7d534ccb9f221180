package vfstest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/versofs/versofs/vfs"
)

const (
	// streamed is more than vfs holds whole, so the backend gets a stream.
	streamed = 5<<20 + 1000
	// large is more than any SDK sends in one part by default.
	large = 17<<20 + 3
)

var writeCases = []testCase{
	{"OverwriteReplacesTheWholeFile", overwrite},
	{"LargeStreamArrivesWhole", largeStream},
	{"FailingReaderLeavesTheOldContent", failingReader},
	{"CancelLeavesTheOldContent", cancelledWrite},
	{"CreateNeedsTheFileAbsent", create},
	{"RacingCreatesHaveOneWinner", racingCreates},
	{"IfUnchangedSeesAChange", ifUnchanged},
	{"TheStoreItselfChecksIfUnchanged", storeChecksCondition},
	{"RacingUpdatesHaveOneWinner", racingUpdates},
	{"LargeWritesKeepTheirConditions", largeConditions},
	{"ContentTypeAndMetadataAreStored", metadata},
	{"HeadersAndTagsAreStored", headersAndTags},
	{"OptionsAreHonouredOrRefused", otherOptions},
	{"WriteDescribesItsOwnVersion", writeDescribes},
	{"UnexpectedDataIsNotStored", unexpectedData},
	{"TheSameBytesAgainAreAChange", sameBytesAgain},
	{"RemoveIfUnchangedSparesALaterWrite", removeIfUnchanged},
	{"RestoreIfUnchangedBuriesNoWrite", restoreIfUnchanged},
	{"CopyTakesConditions", copyConditions},
	{"CopyTakesWriteOptions", copyOptions},
}

// noise is a stream that cannot seek, and that is the same each time.
func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func overwrite(f *fixture) {
	f.write("k", "a long first content", nil)
	f.write("k", "short")
	f.reads(f.at("k"), "short")
	f.Equal([]string{"k"}, f.live())
}

func largeStream(f *fixture) {
	f.need(!testing.Short(), "a run without -short")
	if f.Limits.NoLargeFiles {
		f.ErrorIs(f.at("k").WriteFile(f.ctx, noise(large)), fs.ErrInvalid)
		f.Empty(f.keys())
		return
	}
	want, got := sha256.New(), sha256.New()
	f.NoError(f.at("k").WriteFile(f.ctx, io.TeeReader(noise(large), want)))
	file, err := f.at("k").Open(f.ctx)
	f.NoError(err)
	defer file.Close()
	n, err := io.Copy(got, file)
	f.NoError(err)
	f.EqualValues(large, n)
	f.EqualValues(large, file.Info().Size)
	f.Equal(want.Sum(nil), got.Sum(nil))
}

func failingReader(f *fixture) {
	f.need(!testing.Short(), "a run without -short")
	f.write("k", "old")
	before := f.state()
	broken := errors.New("the source broke")
	for _, c := range []struct {
		after int64
		cause error
	}{{0, broken}, {100, io.ErrUnexpectedEOF}, {100, fs.ErrNotExist}, {streamed, io.ErrUnexpectedEOF}, {large, broken}} {
		err := f.at("k").WriteFile(f.ctx, io.MultiReader(noise(c.after), iotest.ErrReader(c.cause)))
		f.ErrorContains(err, c.cause.Error(), "after %d bytes", c.after)
		f.NotErrorIs(err, fs.ErrNotExist)
		f.reads(f.at("k"), "old")
	}
	f.ErrorIs(f.at("new").CreateFile(f.ctx, io.MultiReader(noise(streamed), iotest.ErrReader(broken))), broken)
	f.Equal(before, f.state())
}

// onRead is an empty reader that acts when it is reached.
type onRead func()

func (r onRead) Read([]byte) (int, error) {
	r()
	return 0, io.EOF
}

func cancelledWrite(f *fixture) {
	f.write("k", "old")
	before := f.state()
	for _, after := range []int64{100, streamed} {
		ctx, cancel := context.WithCancel(f.ctx)
		err := f.at("k").WriteFile(ctx, io.MultiReader(noise(after), onRead(cancel), noise(1<<20)))
		cancel()
		f.ErrorIs(err, context.Canceled, "after %d bytes", after)
		f.reads(f.at("k"), "old")
	}
	f.Equal(before, f.state())
}

func (f *fixture) isExist(err error) {
	f.t.Helper()
	f.True(os.IsExist(err), "os.IsExist must accept the error, which is: %v", err)
	f.IsType(&fs.PathError{}, err)
}

func create(f *fixture) {
	p := f.at("a/k")
	f.NoError(p.CreateFile(f.ctx, strings.NewReader("first")))
	before := f.state()
	f.isExist(p.CreateFile(f.ctx, strings.NewReader("second")))
	f.isExist(p.CreateFile(f.ctx, strings.NewReader("first")))
	f.Equal(before, f.state())
	f.reads(p, "first")
	f.Nil(f.stat("a/k").Metadata)

	f.NoError(p.Remove(f.ctx))
	f.NoError(p.CreateFile(f.ctx, strings.NewReader("third")))
	f.reads(p, "third")
}

// race runs writers at once, and checks that the file is the only winner's.
func (f *fixture) race(p vfs.Path, write func(io.Reader) error, lost func(error)) {
	errs := make([]error, 6)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = write(strings.NewReader(fmt.Sprint("writer ", i))) })
	}
	wg.Wait()
	var winners []int
	for i, err := range errs {
		if err == nil {
			winners = append(winners, i)
		} else {
			lost(err)
		}
	}
	f.Len(winners, 1, "the writers that won")
	f.reads(p, fmt.Sprint("writer ", winners[0]))
}

func racingCreates(f *fixture) {
	for round := range 3 {
		p := f.at(fmt.Sprint("round", round, "/k"))
		f.race(p, func(r io.Reader) error { return p.CreateFile(f.ctx, r) }, f.isExist)
	}
}

func racingUpdates(f *fixture) {
	p := f.at("k")
	for round := range 3 {
		f.write("k", fmt.Sprint("round ", round))
		same := vfs.WithIfUnchanged(f.stat("k"))
		f.race(p, func(r io.Reader) error { return p.WriteFile(f.ctx, r, same) }, func(err error) { f.ErrorIs(err, vfs.ErrConflict) })
	}
}

func ifUnchanged(f *fixture) {
	p := f.at("k")
	f.write("k", "v1")
	first := f.stat("k")
	f.write("k", "v2", vfs.WithIfUnchanged(first))
	f.ErrorIs(p.WriteFile(f.ctx, strings.NewReader("v3"), vfs.WithIfUnchanged(first)), vfs.ErrConflict)
	content, second := f.read(p)
	f.Equal("v2", content)
	f.write("k", "v4", vfs.WithIfUnchanged(second))

	last := f.stat("k")
	f.NoError(p.Remove(f.ctx))
	err := p.WriteFile(f.ctx, strings.NewReader("v5"), vfs.WithIfUnchanged(last))
	f.ErrorIs(err, vfs.ErrConflict)
	f.NotErrorIs(err, fs.ErrNotExist)
	f.Empty(f.live())
}

// beforeRequests returns a context with which see is told of each request before it is sent.
func (f *fixture) beforeRequests(see func(name string)) context.Context {
	return vfs.Observe(f.ctx, func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
		if step.URL == "" {
			see(step.Name)
		}
		return ctx, func(error) {}
	})
}

// writeAndNameRequest returns the backend's name for the request that stores a small file.
func (f *fixture) writeAndNameRequest(name, content string) (request string) {
	f.t.Helper()
	ctx := f.beforeRequests(func(name string) { request = name })
	f.NoError(f.at(name).WriteFile(ctx, strings.NewReader(content)))
	return request
}

// storeChecksCondition has a rival come after the look that vfs takes first.
func storeChecksCondition(f *fixture) {
	upload := f.writeAndNameRequest("k", "v1")
	same := vfs.WithIfUnchanged(f.stat("k"))
	overtake := sync.OnceFunc(func() { f.write("k", "rival") })
	ctx := f.beforeRequests(func(name string) {
		if name == upload {
			overtake()
		}
	})
	f.ErrorIs(f.at("k").WriteFile(ctx, strings.NewReader("v2"), same), vfs.ErrConflict)
	f.reads(f.at("k"), "rival")
}

func largeConditions(f *fixture) {
	f.need(!testing.Short(), "a run without -short")
	p := f.at("k")
	// Each condition holds when the upload starts, and no longer when it ends.
	overtaken := func(content string) io.Reader {
		return io.MultiReader(noise(large), onRead(sync.OnceFunc(func() {
			if err := p.WriteFile(f.ctx, strings.NewReader(content)); err != nil {
				f.t.Errorf("writing during an upload: %v", err)
			}
		})))
	}
	f.isExist(p.CreateFile(f.ctx, overtaken("v1")))
	f.reads(p, "v1")
	f.ErrorIs(p.WriteFile(f.ctx, overtaken("v2"), vfs.WithIfUnchanged(f.stat("k"))), vfs.ErrConflict)
	f.reads(p, "v2")
}

// tryWrite reports whether an option was taken. If not, nothing may be written.
func (f *fixture) tryWrite(name string, data io.Reader, opts ...vfs.WriteOption) bool {
	f.t.Helper()
	err := f.at(name).WriteFile(f.ctx, data, opts...)
	if errors.Is(err, errors.ErrUnsupported) {
		f.NotContains(f.keys(), name)
		return false
	}
	f.NoError(err)
	return true
}

func metadata(f *fixture) {
	for name, size := range map[string]int64{"small": 10, "streamed": streamed} {
		if !f.tryWrite(name, noise(size), vfs.WithContentType("application/x-backup"), vfs.WithMetadata(map[string]string{"Cluster": "Prod 1"})) {
			f.True(f.Limits.NoMetadata, "a content type and metadata were refused")
			continue
		}
		_, opened := f.read(f.at(name), vfs.WithRange(0, 1))
		for _, info := range []vfs.Info{f.stat(name), opened} {
			f.Equal("application/x-backup", info.ContentType, name)
			f.Equal(map[string]string{"cluster": "Prod 1"}, info.Metadata, name)
		}
		f.write(name, "again")
		f.Nil(f.stat(name).Metadata, "an overwrite starts without metadata")
	}
}

var (
	someHeaders = vfs.Headers{CacheControl: "no-store", ContentDisposition: "attachment", ContentEncoding: "br", ContentLanguage: "de"}
	someTags    = map[string]string{"team": "ops", "keep until": "2030-01-01 a+b=c/d"}
)

// writeLabelled writes a file with someHeaders and someTags, as far as the store takes them,
// and returns what it has taken.
func (f *fixture) writeLabelled(name string, size int64) (want vfs.Info) {
	f.t.Helper()
	if f.tryWrite(name, noise(size), vfs.WithHeaders(someHeaders), vfs.WithTags(someTags)) {
		return vfs.Info{Headers: someHeaders, Tags: someTags}
	}
	f.True(f.Limits.NoMetadata || f.Limits.NoTags, "headers or tags were refused")
	if f.tryWrite(name, noise(size), vfs.WithHeaders(someHeaders)) {
		return vfs.Info{Headers: someHeaders}
	}
	f.True(f.Limits.NoMetadata, "headers were refused")
	f.write(name, "bare")
	return vfs.Info{}
}

func (f *fixture) isLabelled(name string, want vfs.Info, opts ...vfs.ReadOption) {
	f.t.Helper()
	info, err := vfs.Describe(f.ctx, f.at(name), opts...)
	f.NoError(err)
	f.Equal(want.Headers, info.Headers, name)
	f.Equal(want.Tags, info.Tags, name)
	f.Len(want.Tags, info.TagCount, name)
}

func headersAndTags(f *fixture) {
	for name, size := range map[string]int64{"small": 10, "streamed": streamed} {
		want := f.writeLabelled(name, size)
		f.isLabelled(name, want)
		_, opened := f.read(f.at(name), vfs.WithRange(0, 1))
		f.Equal(want.Headers, opened.Headers, name)

		f.write(name, "again")
		f.isLabelled(name, vfs.Info{})
		if f.History {
			f.isLabelled(name, want, vfs.WithVersion(opened.VersionID))
		}
	}
}

// otherOptions tries the options whose effect shows and that cost nothing.
func otherOptions(f *fixture) {
	if f.tryWrite("type", noise(10), vfs.WithContentType("text/x-test")) {
		f.Equal("text/x-test", f.stat("type").ContentType)
	}
	f.ErrorIs(f.at("k").WriteFile(f.ctx, noise(10), vfs.WithMetadata(map[string]string{"a": "b"}), vfs.WithContentType("a\r\nb: c")), fs.ErrInvalid)
	f.ErrorIs(f.at("k").WriteFile(f.ctx, noise(10), vfs.WithRetention("", time.Now())), fs.ErrInvalid)
	f.ErrorIs(f.at("k").WriteFile(f.ctx, nil), fs.ErrInvalid)
	f.NotContains(f.keys(), "k")

	// Only a store that cannot lock at all may be asked to without Store.Locks.
	if errors.Is(errOf(vfs.ReadLock(f.ctx, f.at("k"), "")), errors.ErrUnsupported) && !vfs.IsVersioned(f.dir) {
		f.False(f.tryWrite("held", noise(10), vfs.WithLegalHold()), "a store without locks took a legal hold")
	}
}
