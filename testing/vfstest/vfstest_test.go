package vfstest

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs/driver"
)

// verdict records a test's failure instead of reporting it. It runs no clean-up,
// so that only the test's own checks count.
type verdict struct {
	testing.TB
	failed atomic.Bool
}

func (v *verdict) Errorf(string, ...any) { v.failed.Store(true) }
func (v *verdict) FailNow()              { runtime.Goexit() }
func (v *verdict) Skip(...any)           { runtime.Goexit() }
func (v *verdict) Cleanup(func())        {}

func fails(t *testing.T, s Store, name string) bool {
	for _, g := range groups {
		for _, c := range g.cases {
			if g.name+"/"+c.name != name {
				continue
			}
			v, done := &verdict{TB: t}, make(chan struct{})
			go func() {
				defer close(done)
				c.run(newFixture(v, s, s.Root.Join("dir")))
			}()
			<-done
			return v.failed.Load()
		}
	}
	t.Fatal("there is no test", name)
	return false
}

func TestSoundBackendPassesAndTouchesOnlyItsOwnFolder(t *testing.T) {
	s := toyStore("")
	require.NoError(t, s.Root.Join("users", "file").WriteFile(t.Context(), strings.NewReader("x")))
	before, err := s.List(t.Context(), "")
	require.NoError(t, err)
	Run(t, s)
	after, err := s.List(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, before, after)
}

func TestBrokenBackendsFail(t *testing.T) {
	for fault, tests := range map[string][]string{
		"decodes keys":                     {"Names/OddKeysStayText"},
		"does not classify a missing file": {"Read/MissingFileIsNotExist"},
		"ignores ranges":                   {"Read/RangesAreExact", "Views/FSPassesFstest"},
		"gives a range's checksum":         {"Read/ChecksumsAreThoseOfTheWholeFile"},
		"keeps half a write":               {"Write/FailingReaderLeavesTheOldContent", "Write/CancelLeavesTheOldContent"},
		"ignores conditions": {
			"Write/CreateNeedsTheFileAbsent", "Write/RacingCreatesHaveOneWinner", "Write/TheStoreItselfChecksIfUnchanged",
		},
		"ignores conditions on streams":  {"Write/LargeWritesKeepTheirConditions"},
		"drops metadata":                 {"Write/ContentTypeAndMetadataAreStored"},
		"stops after one page":           {"List/WideTreeIsListedAndPurgedWhole", "Remove/RemoveAllVersionsTakesALongHistory"},
		"deletes nothing":                {"Remove/RemoveTakesOneFile", "Remove/RemoveAllTakesOnlyTheTree", "Purge/ReportCountsWhatWent"},
		"destroys on Remove":             {"Remove/RemoveKeepsHistory", "Remove/RemoveAllTakesOnlyTheTree"},
		"deletes by prefix":              {"Remove/RemoveAllVersionsTakesOnlyTheKey"},
		"hides markers":                  {"Remove/RemoveAllVersionsLeavesNothing", "Purge/TreePurgeTakesOnlyTheTree", "Versions/TreeShowsAllThatIsStored", "Views/UsageAddsUpWhatIsStored"},
		"ignores the version ID":         {"Remove/RemoveAllVersionsLeavesNothing", "Prune/CurrentDataNeverGoes"},
		"deletes all versions for one":   {"Purge/NewerWriteSurvives", "Prune/KeepCountsOnlyOldDataVersions", "Versions/PurgeVersionTakesOnlyThatOne"},
		"swaps old versions":             {"Versions/HistoryIsNewestFirst"},
		"reads only the current version": {"Versions/AnyVersionCanBeRead", "Views/AsOfShowsThePast"},
		"copies the newest version":      {"Restore/RestoreOnlyAddsToHistory", "Restore/UndeleteBringsBackTheLastContent", "Restore/UndeleteTreeTakesOnlyTheTree", "Restore/TreeComesBackAsItWas"},
		"copies without metadata":        {"Restore/RestoreOnlyAddsToHistory", "Copy/WithinTheStore"},
		"drops headers":                  {"Write/HeadersAndTagsAreStored"},
		"drops tags":                     {"Write/HeadersAndTagsAreStored"},
		"copies without tags":            {"Copy/KeepsHeadersAndTags"},
		"does not copy":                  {"Copy/OnTheServerMovesNoData"},
	} {
		for _, name := range tests {
			if testing.Short() && (name == "Write/FailingReaderLeavesTheOldContent" || name == "Write/LargeWritesKeepTheirConditions") {
				continue
			}
			require.True(t, fails(t, toyStore(fault), name), "%s passes a backend that %s", name, fault)
		}
	}
	require.False(t, fails(t, toyStore(""), "Read/RangesAreExact"))
}

func TestBlindListFails(t *testing.T) {
	s := toyStore("")
	s.List = func(context.Context, string) ([]driver.Entry, error) { return nil, nil }
	require.True(t, fails(t, s, "Remove/RemoveAllVersionsTakesOnlyTheKey"))
}

func TestMistakenStoreIsRefused(t *testing.T) {
	for cause, change := range map[string]func(*Store){
		"Root":           func(s *Store) { s.Root = nil },
		"List":           func(s *Store) { s.List = nil },
		"need History":   func(s *Store) { s.Locks, s.History = true, false },
		"negative":       func(s *Store) { s.Many = -1 },
		`"Write/Nosuch"`: func(s *Store) { s.Skip = map[string]string{"Write": "fine", "Write/Nosuch": "a typo"} },
	} {
		s := toyStore("")
		change(&s)
		require.ErrorContains(t, s.check(), cause)
	}
}
