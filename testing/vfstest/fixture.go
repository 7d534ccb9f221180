package vfstest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// marker stands for a Remove in a history.
const marker = "(removed)"

// fixture is one test's folder. Names are relative to it.
type fixture struct {
	*require.Assertions
	Store
	t      testing.TB
	ctx    context.Context
	dir    vfs.Path
	prefix string
}

func newFixture(t testing.TB, s Store, dir vfs.Path) *fixture {
	// The clean-up runs after the test's own context has ended.
	f := &fixture{Assertions: require.New(t), Store: s, t: t, ctx: context.WithoutCancel(t.Context()), dir: dir}
	f.prefix = dir.(keyed).Key() + "/"
	t.Cleanup(func() {
		if t.Skipped() && len(f.stored()) == 0 {
			return
		}
		var bypass vfs.SweepOption
		if s.Locks {
			bypass = vfs.WithBypassGovernance()
		}
		_, err := vfs.PurgeTree(f.ctx, dir, bypass)
		f.NoError(err, "cleaning up")
		f.Empty(f.keys(), "left in %s after cleaning up", dir)
	})
	return f
}

func (f *fixture) need(have bool, what string) {
	f.t.Helper()
	if !have {
		f.t.Skip("needs " + what)
	}
}

func (f *fixture) needHistory() {
	f.t.Helper()
	f.need(f.History, "Store.History")
}

// holds reports whether the store can hold a key with this name.
func (f *fixture) holds(name string) bool {
	return !strings.ContainsAny(name, f.Limits.NotInKeys) && (!f.Limits.NoControlKeys || !strings.ContainsFunc(name, unicode.IsControl))
}

func (f *fixture) at(name string) vfs.Path { return f.dir.Join(name) }

func (f *fixture) write(name, content string, opts ...vfs.WriteOption) {
	f.t.Helper()
	f.NoError(f.at(name).WriteFile(f.ctx, strings.NewReader(content), opts...))
}

// files writes files that each hold their own name.
func (f *fixture) files(names ...string) {
	f.t.Helper()
	for _, name := range names {
		f.write(name, name)
	}
}

// given plays a history, which is written newest first. Where the store keeps
// history, it returns the ID of each content.
func (f *fixture) given(name string, history ...string) map[string]string {
	f.t.Helper()
	ids := map[string]string{}
	for _, content := range slices.Backward(history) {
		if content == marker {
			f.NoError(f.at(name).Remove(f.ctx))
			continue
		}
		f.write(name, content)
		if f.History {
			ids[content] = f.stat(name).VersionID
		}
	}
	return ids
}

func (f *fixture) plant(name, content string) {
	f.t.Helper()
	f.NoError(f.Plant(f.ctx, f.prefix+name, []byte(content)), "Store.Plant")
}

func (f *fixture) stat(name string) vfs.Info {
	f.t.Helper()
	info, err := f.at(name).Stat(f.ctx)
	f.NoError(err)
	return info
}

func (f *fixture) read(p vfs.Path, opts ...vfs.ReadOption) (string, vfs.Info) {
	f.t.Helper()
	file, err := p.Open(f.ctx, opts...)
	f.NoError(err)
	data, err := io.ReadAll(file)
	f.NoError(errors.Join(err, file.Close()))
	return string(data), file.Info()
}

func (f *fixture) reads(p vfs.Path, want string) {
	f.t.Helper()
	data, err := p.ReadFile(f.ctx)
	f.NoError(err)
	if len(data) > 1000 {
		f.True(string(data) == want, "%s holds %d bytes that are not those expected", p, len(data))
		return
	}
	f.Equal(want, string(data), "the content of %s", p)
}

func (f *fixture) absent(p vfs.Path) {
	f.t.Helper()
	_, err := p.ReadFile(f.ctx)
	f.isNotExist(err)
}

// removedSize is how many of the n bytes that a Remove has hidden a listing shows.
func (f *fixture) removedSize(n int64) int64 {
	if f.Limits.NoReadAfterRemove {
		return 0
	}
	return n
}

func (f *fixture) isNotExist(err error) {
	f.t.Helper()
	f.True(os.IsNotExist(err), "os.IsNotExist must accept the error, which is: %v", err)
	f.IsType(&fs.PathError{}, err)
}

func (f *fixture) noneUnder(tree string, names []string) {
	f.t.Helper()
	f.Empty(slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, tree) }), "these outlived their tree")
}

// rel names paths, with a final slash for a folder.
func (f *fixture) rel(paths []vfs.Path, err error) []string {
	f.t.Helper()
	f.NoError(err)
	var names []string
	for _, p := range paths {
		name, err := vfs.Rel(f.dir, p)
		f.NoError(err)
		if vfs.IsFolder(p) {
			name += "/"
		}
		names = append(names, name)
	}
	return names
}

// stored asks the provider what it holds.
func (f *fixture) stored() []driver.Entry {
	f.t.Helper()
	entries, err := f.List(f.ctx, f.prefix)
	f.NoError(err, "Store.List")
	entries = slices.Clone(entries)
	for i, e := range entries {
		name, ok := strings.CutPrefix(e.Key, f.prefix)
		f.True(ok, "Store.List gave the key %q for the prefix %q", e.Key, f.prefix)
		entries[i].Key = name
	}
	return entries
}

// pick returns, sorted and without repeats, what name makes of the stored entries it accepts.
func (f *fixture) pick(name func(driver.Entry) (string, bool)) []string {
	f.t.Helper()
	var names []string
	for _, e := range f.stored() {
		if n, ok := name(e); ok {
			names = append(names, n)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isLive(e driver.Entry) bool { return e.Current && !e.DeleteMarker }

// live names the files that a reader sees.
func (f *fixture) live() []string {
	f.t.Helper()
	return f.pick(func(e driver.Entry) (string, bool) { return e.Key, isLive(e) })
}

// keys names the files of which anything is stored. A plain path cannot reach a
// bucket's history, so there that does not count.
func (f *fixture) keys() []string {
	f.t.Helper()
	return f.pick(func(e driver.Entry) (string, bool) { return e.Key, isLive(e) || vfs.IsVersioned(f.dir) })
}

// hidesHistory reports whether the provider holds old versions that the path
// reaches only through vfs.HistoryOf.
func (f *fixture) hidesHistory() bool {
	f.t.Helper()
	undecided := !vfs.IsVersioned(f.dir) && vfs.IsVersioned(vfs.HistoryOf(f.dir))
	return undecided && slices.ContainsFunc(f.stored(), func(e driver.Entry) bool { return !isLive(e) })
}

// state describes all that is stored of the named files, or of all files.
func (f *fixture) state(names ...string) []string {
	f.t.Helper()
	return f.pick(func(e driver.Entry) (string, bool) {
		text := fmt.Sprintf("%q version=%s marker=%t current=%t", e.Key, e.VersionID, e.DeleteMarker, e.Current)
		return text, len(names) == 0 || slices.Contains(names, e.Key)
	})
}

// markers returns the IDs of a file's delete markers.
func (f *fixture) markers(name string) []string {
	f.t.Helper()
	return f.pick(func(e driver.Entry) (string, bool) { return e.VersionID, e.Key == name && e.DeleteMarker })
}

// dataIDs returns the IDs of a file's data versions.
func (f *fixture) dataIDs(name string) []string {
	f.t.Helper()
	return f.pick(func(e driver.Entry) (string, bool) { return e.VersionID, e.Key == name && !e.DeleteMarker })
}

// keeps checks that of a history's data versions exactly these are left.
func (f *fixture) keeps(name string, ids map[string]string, contents ...string) {
	f.t.Helper()
	var want []string
	for _, c := range contents {
		want = append(want, ids[c])
	}
	f.ElementsMatch(want, f.dataIDs(name), "the versions of %q should be %v, of %v", name, contents, ids)
}

// tally counts what the provider holds as a report would, but for the bytes.
func (f *fixture) tally() vfs.Tally {
	f.t.Helper()
	t := vfs.Tally{Files: int64(len(f.keys()))}
	for _, e := range f.stored() {
		switch {
		case !isLive(e) && !vfs.IsVersioned(f.dir):
		case e.DeleteMarker:
			t.Markers++
		default:
			t.Versions++
		}
	}
	return t
}

func (f *fixture) versions(p vfs.Path) []vfs.Version {
	f.t.Helper()
	var all []vfs.Version
	for v, err := range vfs.Versions(f.ctx, p) {
		f.NoError(err)
		all = append(all, v)
	}
	return all
}

// ok returns the report of an operation that must succeed.
func (f *fixture) ok(r vfs.Report, err error) vfs.Report {
	f.t.Helper()
	f.NoError(err)
	return r
}

func errOf[T any](_ T, err error) error { return err }

// operations returns every operation of a Path, by name.
func operations(ctx context.Context, p vfs.Path) map[string]func() error {
	return map[string]func() error{
		"Stat": func() error { return errOf(p.Stat(ctx)) },
		"Open": func() error {
			file, err := p.Open(ctx)
			if err != nil {
				return err
			}
			return file.Close()
		},
		"ReadFile":          func() error { return errOf(p.ReadFile(ctx)) },
		"WriteFile":         func() error { return p.WriteFile(ctx, strings.NewReader("written")) },
		"CreateFile":        func() error { return p.CreateFile(ctx, strings.NewReader("created")) },
		"ReadDir":           func() error { return errOf(p.ReadDir(ctx)) },
		"ReadTree":          func() error { return errOf(p.ReadTree(ctx)) },
		"Remove":            func() error { return p.Remove(ctx) },
		"RemoveAll":         func() error { return p.RemoveAll(ctx) },
		"RemoveAllVersions": func() error { return p.RemoveAllVersions(ctx) },
		"PurgeTree":         func() error { return errOf(vfs.PurgeTree(ctx, p)) },
		"PruneTree":         func() error { return errOf(vfs.PruneTree(ctx, p, vfs.PrunePolicy{KeepNone: true})) },
	}
}
