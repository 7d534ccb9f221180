package retention

import (
	"io/fs"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

func mustCompile(tb testing.TB, l Layout) *matcher {
	m, err := l.compile()
	require.NoError(tb, err)
	return m
}

func timed(format string) Layout { return Layout{Pattern: `x-(?P<time>.*)`, TimeFormat: format} }

func TestNamesGiveTheirTimeOrAreNoBackups(t *testing.T) {
	zoned := timed("20060102-1504")
	zoned.Location = time.FixedZone("", -5*3600)
	for _, c := range []struct {
		layout Layout
		names  map[string]string // the time, or empty if the name is no backup's
	}{
		{EtcdManagerLayout(), map[string]string{
			"2026-03-04T05:06:07Z-000042": "2026-03-04T05:06:07Z", "2026-03-04T05:06:07Z": "2026-03-04T05:06:07Z",
			"2026-03-04T05:06:07.5Zany\nthing": "2026-03-04T05:06:07.5Z", "2026-03-04T05:06:07+02:00-1": "2026-03-04T03:06:07Z",
			"control": "", "x2026-03-04T05:06:07Z": "", "2026-03-04T05:06:07-000042": "", "2026-02-30T05:06:07Z": "",
		}},
		{timed(UnixSeconds), map[string]string{"x-1767225600": "2026-01-01T00:00:00Z", "x-000042": "", "x-1767225600000": "", "x--1": ""}},
		{timed(UnixMillis), map[string]string{"x-1767225600500": "2026-01-01T00:00:00.5Z", "x-1767225600": ""}},
		{zoned, map[string]string{"x-20260101-2300": "2026-01-02T04:00:00Z", "x-20260101": ""}},
		{Layout{Pattern: `a|b`}, map[string]string{"ax": "", "xb": "", "a\n": ""}},
	} {
		for name, want := range c.names {
			got := ""
			if taken, _, ok := mustCompile(t, c.layout).parse(name); ok {
				got = taken.UTC().Format(time.RFC3339Nano)
			}
			assert.Equal(t, want, got, name)
		}
	}
}

func TestABadLayoutIsRefusedWithItsCause(t *testing.T) {
	for cause, layouts := range map[string][]Layout{
		"no name pattern":          {{}},
		"not a regular expression": {{Pattern: `*.gz`}, {Pattern: `a)|(b`}},
		"a further one":            {{Pattern: `(?P<host>.*)`}, {Pattern: `(?P<group>a)|(?P<group>b)`}},
		"no time format":           {timed("")},
		"has no part":              {{Pattern: `.*`, TimeFormat: UnixSeconds}},
		"does not fix a time":      {timed("YYYY-MM-DD"), timed("%Y%m%d"), timed("01-02"), timed("2006-02"), timed("2006-01-02_03:04")},
		"the most is":              {{Pattern: strings.Repeat("a", 1001)}, {Pattern: `[a-z]{1000}[a-z]{1000}`}, {Pattern: `.*`, Companions: make([]Companion, 101)}},
		"negative":                 {{Pattern: `.*`, Depth: -1}},
		"are not folders":          {{Pattern: `.*`, LastFile: "meta"}},
		"written last":             {{Pattern: `.*`, Folder: true}},
		"a file within":            {{Pattern: `.*`, Folder: true, LastFile: "["}, {Pattern: `.*`, Folder: true, LastFile: "m", Required: []string{""}}},
	} {
		for _, l := range layouts {
			assert.ErrorIs(t, l.Validate(), fs.ErrInvalid, l)
			assert.ErrorContains(t, l.Validate(), cause, l)
		}
	}
	for _, format := range []string{"2006-01", "060102", "02.01.2006 3:04PM", "2006-002", time.RFC3339Nano} {
		assert.NoError(t, timed(format).Validate())
	}
}

// feed gives a finder of folders one current version of each path. "|" starts another key range.
func feed(t *testing.T, backups, versions int64, paths ...string) (listing, error) {
	f := finder{matcher: mustCompile(t, Layout{Pattern: `.`, Folder: true, LastFile: "2", Only: []string{"1", "3"}}), maxBackups: backups, maxVersions: versions}
	add := f.newRange()
	for _, rel := range paths {
		if rel == "|" {
			add = f.newRange()
		} else if err := add(rel, &history.Chunk{First: true, Last: true, Entries: []driver.Entry{{Current: true, Size: 1}}}); err != nil {
			return listing{}, err
		}
	}
	return f.finish()
}

func TestABackupIsJoinedAcrossKeyRanges(t *testing.T) {
	found, err := feed(t, 9, 9, "a/2", "|", "b/", "b/1", "|", "|", "b/x", "|", "a/", "a/1")
	require.NoError(t, err)
	require.Len(t, found.all, 2)
	m := mustCompile(t, found.Layout)
	assert.Equal(t, Complete, found.all[0].State)
	assert.Len(t, m.unpack(nil, found.all[0].Seen), 3)
	assert.Len(t, m.unpack(nil, found.all[1].Seen), 1, "the folder stays for the foreign file")
	assert.Equal(t, Ignored{Files: 1, Examples: []string{"b/x"}}, found.Ignored)
}

func TestEntriesSurvivePacking(t *testing.T) {
	m := mustCompile(t, EtcdManagerLayout())
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`"[0-9a-fF]{0,6}"|[\w.\n=]{4}|"|null|etcd\.backup\.gz`), rapid.Just("\xff\xfe\x00a"))
	when := rapid.SampledFrom([]time.Time{{}, time.Unix(-1, 1).UTC(), time.Unix(1767225600, 999_999_999).UTC()})
	rapid.Check(t, func(t *rapid.T) {
		entries := make([]entry, 5)
		var packed []byte
		for i := range entries {
			e := &entries[i]
			for _, field := range []*string{&e.file, &e.VersionID, &e.ETag, &e.StorageClass} {
				*field = text.Draw(t, "text")
			}
			for _, flag := range e.flags() {
				*flag = rapid.Bool().Draw(t, "flag")
			}
			e.Size, e.role = rapid.Int64().Draw(t, "size"), role(rapid.IntRange(0, 3).Draw(t, "role"))
			e.ModTime, e.Replaced = when.Draw(t, "written"), when.Draw(t, "replaced")
			packed = m.pack(packed, e)
		}
		require.Equal(t, entries, m.unpack(nil, string(packed)))
	})
}

func TestAListingBeyondTheLimitsOrOutOfOrderIsRefused(t *testing.T) {
	feed := func(t *testing.T, backups, versions int64, paths ...string) error {
		_, err := feed(t, backups, versions, paths...)
		return err
	}
	assert.NoError(t, feed(t, 2, 3, "a/1", "a/2", "b/1", "foreign"))
	assert.ErrorContains(t, feed(t, 2, 9, "a/1", "b/1", "c/1"), "more than 2 backups")
	assert.ErrorContains(t, feed(t, 9, 2, "a/1", "a/2", "a/3"), "more than 2 versions")
	assert.ErrorContains(t, feed(t, 9, 9, "a/1", "b/1", "a/2"), "cannot be trusted")
}

func FuzzEtcdManagerNames(f *testing.F) {
	for _, seed := range []string{"2026-03-04T05:06:07Z-000042", "2026-03-04T05:06:07.25+01:00", "control", "9999-12-31T23:59:59-10:00"} {
		f.Add(seed)
	}
	m := mustCompile(f, EtcdManagerLayout())
	f.Fuzz(func(t *testing.T, name string) {
		taken, _, ok := m.parse(name)
		if !ok {
			return
		}
		_, err := taken.UTC().MarshalJSON()
		require.NoError(t, err)
		for end := range len(name) + 1 {
			if want, err := time.Parse(time.RFC3339, name[:end]); err == nil {
				require.True(t, want.Equal(taken))
				return
			}
		}
		t.Fatalf("%q does not start with a time", name)
	})
}

func FuzzUnixTimeNames(f *testing.F) {
	for _, seed := range []string{"snap-node-1-1767225600", "snap--0", "snap-a-99999999999999999999"} {
		f.Add(seed)
	}
	m := mustCompile(f, Layout{Pattern: `snap-(?P<group>.*)-(?P<time>[1-9]\d*)`, TimeFormat: UnixSeconds})
	f.Fuzz(func(t *testing.T, name string) {
		if taken, group, ok := m.parse(name); ok {
			require.Equal(t, name, "snap-"+group+"-"+strconv.FormatInt(taken.Unix(), 10))
		}
	})
}

func FuzzLayouts(f *testing.F) {
	f.Add(`db-(?P<time>.*)`, time.DateOnly, "db-2026-01-01", uint8(1), false)
	f.Add(`(?P<group>.*)/.*`, "", "a/b//c", uint8(2), true)
	f.Fuzz(func(t *testing.T, pattern, format, rel string, depth uint8, folder bool) {
		l := Layout{Pattern: pattern, TimeFormat: format, Depth: int(depth), Folder: folder}
		if folder {
			l.LastFile = "*"
		}
		m, err := l.compile()
		if err != nil {
			require.ErrorIs(t, err, fs.ErrInvalid)
			return
		}
		name, file, ok := m.split(rel)
		if !ok {
			return
		}
		require.Equal(t, m.depth-1, strings.Count(name, "/"))
		if _, _, ok := m.parse(name); ok {
			require.Equal(t, name, m.re.FindString(name))
		}
		if folder {
			name += "/" + file
		}
		require.Equal(t, rel, name)
	})
}
