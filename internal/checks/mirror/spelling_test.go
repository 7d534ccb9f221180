package mirror_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func exFATTree(t *testing.T) (_ tree, dir string) { return diskTreeIn(t, realserver.ExFAT(t)) }

// foretold runs a sync after its dry run, which must change nothing and report the same.
func foretold(t *testing.T, src, dst tree, opts mirror.Options, sweep ...vfs.SweepOption) mirror.Report {
	t.Helper()
	before := dst.look()
	dry, dryErr := mirror.Sync(t.Context(), src.Path, dst.Path, opts, append(sweep, vfs.WithDryRun())...)
	dst.holds(before)
	r, err := mirror.Sync(t.Context(), src.Path, dst.Path, opts, sweep...)
	require.Equal(t, r.Failed.Files > 0, err != nil, err)
	require.Equal(t, err != nil, dryErr != nil, dryErr)
	assert.Equal(t, failedNames(r), failedNames(dry))
	assert.Equal(t, []vfs.Tally{r.Copied, r.Kept, r.Removed}, []vfs.Tally{dry.Copied, dry.Kept, dry.Removed})
	assert.Equal(t, r.Renamed, dry.Renamed)
	return r
}

func TestNewSpellingsAreRenamedOnADiskThatIgnoresCase(t *testing.T) {
	dst, _ := exFATTree(t)
	dst.put(contents{"Docs/a": "1", "Docs/Sub/B": "2", "Docs/gone": "3", "README": "4", "É": "5", "Was": "6", "same": "7"})
	want := contents{"docs/a": "1", "docs/sub/b": "2", "docs/new": "8", "Readme": "9", "é": "5", "was/file": "6", "same": "7"}
	src := memTree(t).put(want)
	r := foretold(t, src, dst, mirror.Options{Delete: true})
	dst.holds(want)
	assert.Zero(t, r.Failed)
	assert.EqualValues(t, 6, r.Renamed)
	assert.EqualValues(t, 3, r.Copied.Files, "what is only renamed is not fetched again")

	r = foretold(t, src, dst, mirror.Options{Delete: true})
	assert.EqualValues(t, len(want), r.Kept.Files)
}

func TestNamesThatADiskTakesForOneFailAlikeOnEveryRun(t *testing.T) {
	for name, c := range map[string]struct {
		src, dst, want contents
		opts           mirror.Options
		failed         []string
	}{
		"files": {
			src: contents{"Report": "1", "report": "2", "z": "3"}, opts: deleting,
			want: contents{"Report": "1", "z": "3"}, failed: []string{"report"},
		},
		"folders": {
			src: contents{"Img/a": "1", "img/a": "2", "img/b": "3"}, opts: deleting,
			want: contents{"Img/a": "1"}, failed: []string{"img/a", "img/b"},
		},
		"a file and a folder": {
			src:  contents{"d/A": "1", "d/a/b": "2"},
			want: contents{"d/A": "1"}, failed: []string{"d/a/b"},
		},
		"the target's keeps its place": {
			src: contents{"Report": "1", "report": "2"}, dst: contents{"report": "0"}, opts: deleting,
			want: contents{"report": "2"}, failed: []string{"Report"},
		},
		"three spellings": {
			src: contents{"Report": "1", "report": "2"}, dst: contents{"REPORT": "0"}, opts: deleting,
			want: contents{"Report": "1"}, failed: []string{"report"},
		},
		"nothing is to be removed": {
			src: contents{"report": "1", "docs/a": "2"}, dst: contents{"Report": "0", "Docs/a": "0"},
			want: contents{"Report": "0", "Docs/a": "0"}, failed: []string{"docs/a", "report"},
		},
		"a character that the disk refuses": {
			src:  contents{"12:00": "1", "a:b/c": "2", "z": "3"},
			want: contents{"z": "3"}, failed: []string{"12:00", "a:b/c"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dst, _ := exFATTree(t)
			dst.put(c.dst)
			src := memTree(t).put(c.src)
			for range 3 {
				assert.Equal(t, c.failed, failedNames(foretold(t, src, dst, c.opts)))
				dst.holds(c.want)
			}
		})
	}
}

func TestNamesThatADiskTellsApartAreAllCopied(t *testing.T) {
	accents := contents{"\u00e9": "1", "e\u0301": "2", "dot": "3", "dot.": "4"}
	t.Run("exFAT", func(t *testing.T) {
		dst, _ := exFATTree(t)
		foretold(t, memTree(t).put(accents), dst, deleting)
		dst.holds(accents)
	})
	t.Run("temporary folder", func(t *testing.T) {
		dst, dir := diskTree(t)
		dst.put(contents{"IMG/a": "0", "REPORT": "0"})
		if _, err := os.Stat(filepath.Join(dir, "report")); err == nil {
			t.Skip("the temporary folder ignores case")
		}
		want := contents{"Img/a": "1", "img/a": "2", "Report": "3", "report": "4", "12:00": "5"}
		assert.Zero(t, foretold(t, memTree(t).put(want), dst, deleting).Renamed)
		dst.holds(want)
	})
}

func TestAnEmptyFolderOfAnotherSpellingIsNoObstacle(t *testing.T) {
	dst, dir := exFATTree(t)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "Docs", "Sub"), 0o777))
	want := contents{"docs/sub/a": "1"}
	foretold(t, memTree(t).put(want), dst, mirror.Options{})
	dst.holds(want)
}

func TestNoRenameExposesWhatIsLeftOut(t *testing.T) {
	before := contents{"Docs/a": "1", "Docs/keep": "2"}
	spare := vfs.WithFilter(func(p vfs.Path) bool { return !strings.HasSuffix(p.String(), "Docs/keep") })
	for _, narrowed := range []vfs.SweepOption{spare, vfs.WithKeyRange("a", "z")} {
		dst, _ := exFATTree(t)
		r := foretold(t, memTree(t).put(contents{"docs/a": "3"}), dst.put(before), deleting, narrowed)
		assert.Equal(t, []string{"docs/a"}, failedNames(r))
		dst.holds(before)
	}
}

func TestASourceThatIgnoresCaseIsAskedForTheExactSpelling(t *testing.T) {
	src, _ := exFATTree(t)
	want := contents{"file": "1", "docs/a": "2"}
	dst := memTree(t).put(contents{"File": "1", "Docs/a": "2"})
	assert.Zero(t, foretold(t, src.put(want), dst, deleting).Failed)
	dst.holds(want)
}
