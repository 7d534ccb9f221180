package vfs_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

// logged prints each whole read.
type logged struct{ vfs.Wrapper }

func (l logged) ReadFile(ctx context.Context) ([]byte, error) {
	fmt.Println("reading", l)
	return l.Path.ReadFile(ctx)
}

func withLog(p vfs.Path) vfs.Path {
	return vfs.Wrap(p, func(w vfs.Wrapper) vfs.Path { return logged{w} })
}

func ExampleWrap() {
	ctx := context.Background()
	state := vfs.Wrap(memfs.New("state"), func(w vfs.Wrapper) vfs.Path { return logged{w} })
	_ = state.Join("prod", "config").WriteFile(ctx, strings.NewReader("nodes: 3"))

	data, _ := state.Join("prod", "config").ReadFile(ctx)
	report, _ := vfs.PurgeTree(ctx, state.Join("prod"))
	fmt.Println(string(data), report.Removed.Versions)
	// Output:
	// reading memfs://state/prod/config
	// nodes: 3 1
}

func ExampleList() {
	ctx := context.Background()
	dumps := memfs.New("dumps")
	for _, name := range []string{"2026-02-28.sql", "2026-03-01.sql", "2026-03-02.sql"} {
		_ = dumps.Join(name).WriteFile(ctx, strings.NewReader("data"))
	}
	for file, err := range vfs.List(ctx, dumps, "2026-03") {
		fmt.Println(vfs.Key(file.Path), file.Info.Size, err)
	}
	// Output:
	// 2026-03-01.sql 4 <nil>
	// 2026-03-02.sql 4 <nil>
}

func seeded(t *testing.T, opts ...memfs.Option) *memfs.Path {
	bucket := memfs.New("b", opts...)
	for _, key := range []string{"t/a", "t/a", "t/sub/b"} {
		require.NoError(t, bucket.Plant(key, []byte(key)))
	}
	return bucket
}

func TestEveryPathFromAWrappedOneIsWrapped(t *testing.T) {
	ctx := t.Context()
	bucket := seeded(t, memfs.WithVersions())
	dir := withLog(withLog(bucket)).Join("t")
	level, err := dir.ReadDir(ctx)
	require.NoError(t, err)
	derived, err := dir.ReadTree(ctx)
	require.NoError(t, err)
	derived = append(append(derived, level...), dir, vfs.JoinExact(dir, "x//y"))
	for l, err := range vfs.List(ctx, dir, "") {
		require.NoError(t, err)
		derived = append(derived, l.Path)
	}
	for v, err := range vfs.Versions(ctx, dir.Join("a")) {
		require.NoError(t, err)
		derived = append(derived, v.Path)
	}
	_, err = vfs.PurgeTree(ctx, dir, vfs.WithEvents(func(e vfs.Event) { derived = append(derived, e.Version.Path) }))
	require.NoError(t, err)
	assert.Empty(t, bucket.Dump())

	require.Len(t, derived, 13)
	for _, p := range derived {
		assert.IsType(t, &memfs.Path{}, p.(logged).Path.(logged).Path)
		inner := p.(logged).Path
		assert.Equal(t, p.String(), inner.String())
	}
}

func TestAWrappedViewStaysAReadOnlyView(t *testing.T) {
	bucket := seeded(t, memfs.WithVersions())
	past := withLog(vfs.AsOf(bucket, time.Now().Add(time.Hour))).Join("t")
	_, err := vfs.Copy(t.Context(), past.Join("a"), bucket.Join("copy"))
	require.NoError(t, err)
	_, err = vfs.PurgeTree(t.Context(), past)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Len(t, bucket.Dump(), 4)
}

func TestATypeThatEmbedsAPathIsNeverGoneRound(t *testing.T) {
	bucket := seeded(t, memfs.WithVersions())
	type guard struct{ vfs.Path }
	type guardOfLogged struct{ logged }
	dir := bucket.Join("t")
	for _, p := range []vfs.Path{guard{dir}, withLog(guard{dir}), guard{withLog(dir)}, guardOfLogged{withLog(dir).(logged)}} {
		_, err := vfs.PurgeTree(t.Context(), p)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		assert.ErrorContains(t, err, "vfs.Wrap")
	}
	assert.Len(t, bucket.Dump(), 3)
}

func TestQuestionsAboutAPathHaveTheSameAnswersInsideAnyWrapper(t *testing.T) {
	type bare struct{ vfs.Path }
	type nested struct{ bare }
	answers := func(p vfs.Path) string {
		place, placeErr := vfs.PlaceOf(p)
		_, relErr := vfs.Rel(p, p)
		own, _ := vfs.As[*memfs.Path](p)
		return fmt.Sprint(vfs.IsVersioned(p), vfs.IsFolder(p), vfs.Key(p), place, placeErr, relErr, own, vfs.JoinExact(p, "x/y"))
	}
	for _, bucket := range []*memfs.Path{seeded(t), seeded(t, memfs.WithVersions())} {
		for _, p := range []vfs.Path{bucket, bucket.Join("t"), vfs.JoinExact(bucket, "t//?/"), bucket.Join(".."), vfs.AsOf(bucket, epoch)} {
			for _, wrapped := range []vfs.Path{bare{p}, &bare{p}, nested{bare{p}}, withLog(p), withLog(bare{p})} {
				assert.Equal(t, answers(p), answers(wrapped), "%T of %s", wrapped, p)
			}
		}
	}
}

// onlyURL has none of our paths inside.
type onlyURL struct {
	vfs.Path
	url string
}

func (p onlyURL) String() string { return p.url }

func TestAPathOfAnotherMakeIsNamedByItsURL(t *testing.T) {
	for url, key := range map[string]string{"x://b/a/k?endpoint=http://h/": "a/k", "x://b/a/": "a/", "x://b": "", "x://b/%3F?escaped=true": "?"} {
		assert.Equal(t, key, vfs.Key(onlyURL{url: url}))
		assert.Equal(t, key == "" || key == "a/", vfs.IsFolder(onlyURL{url: url}), url)
	}
	assert.False(t, vfs.IsFolder(onlyURL{url: "no URL"}))
	assert.ErrorIs(t, vfs.JoinExact(struct{ vfs.Path }{seeded(t)}, "../t").RemoveAll(t.Context()), fs.ErrInvalid)
}

func TestAPathIsItsURLInJSON(t *testing.T) {
	file := seeded(t, memfs.WithVersions()).Join("t/a")
	for _, p := range []vfs.Path{file, withLog(file), vfs.AsOf(file, epoch)} {
		data, err := json.Marshal(vfs.Event{Version: vfs.Version{Path: p}})
		require.NoError(t, err)
		assert.Contains(t, strings.ReplaceAll(string(data), `\u0026`, "&"), `"Path":"`+p.String()+`"`)
	}
}

func ExampleAbilitiesOf() {
	can, _ := vfs.AbilitiesOf(memfs.New("state", memfs.WithVersions()))
	fmt.Println(can.Restore, can.SignedURLs)
	// Output: true false
}
