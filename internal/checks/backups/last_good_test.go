package backups

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// A story has a series' backups, oldest first: G is good, D damaged, u unchecked and e empty.
// A space begins the next day. In what is left, a dot stands for one that has gone.

var (
	contentOf = map[rune][]byte{'G': goodEtcd, 'D': damagedEtcd, 'u': garbage, 'e': {}}
	everyWay  = []string{"run", "run-with-pins", "apply", "apply-no-rules", "prune"}
	firstDay  = time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC)
)

func versionsOf(story string, keyOf func(taken time.Time) string) (versions []s3test.Version) {
	for day, backups := range strings.Fields(story) {
		for hour, kind := range backups {
			taken := firstDay.Add(time.Duration(24*day+hour) * time.Hour)
			versions = append(versions, s3test.Version{Key: keyOf(taken), Body: contentOf[kind], ModTime: taken})
		}
	}
	return versions
}

func leftOf(t *testing.T, bucket stores.Store, story string, versions []s3test.Version) string {
	stored, err := bucket.S3.Versions("bucket", "")
	require.NoError(t, err)
	return strings.Map(func(kind rune) rune {
		if kind == ' ' {
			return kind
		}
		taken := versions[0].ModTime
		versions = versions[1:]
		if slices.ContainsFunc(stored, func(v s3test.Version) bool { return v.ModTime.Equal(taken) }) {
			return kind
		}
		return '.'
	}, story)
}

// thinStory returns what is left.
func thinStory(t *testing.T, story, way string, policy retention.Policy) (string, error) {
	if way == "prune" {
		return pruneBehind(t, story, 0, vfs.PrunePolicy{Last: policy.Last, Daily: vfs.Periods(policy.Daily)})
	}
	bucket := s3Store(t)
	versions := versionsOf(story, func(taken time.Time) string { return taken.Format("d/2006-01-02T15.db") })
	_, err := bucket.S3.Seed("bucket", versions...)
	require.NoError(t, err)
	err = waysToThin[way](t, bucket.Root.Join("d"), policy)
	return leftOf(t, bucket, story, versions), err
}

func TestTheNewestGoodBackupOutlivesUncheckedOnes(t *testing.T) {
	for story, want := range map[string]string{
		"GGGGuuu":   "...G..u",
		"DGDu":      ".G.u",
		"uGGGGGuu":  ".....G.u",
		"uuGuuuuuu": "..G.....u",
	} {
		for _, way := range []string{"run", "run-with-pins", "apply", "prune"} {
			left, err := thinStory(t, story, way, retention.Policy{Last: 1})
			assert.Equal(t, want, left, "%s by %s", story, way)
			assert.Equal(t, strings.Contains(story, "D"), err != nil, "%s by %s: %v", story, way, err)
		}
	}
}

func TestEveryDayKeepsAGoodBackupIfItHadOne(t *testing.T) {
	stories := []string{"GG GD u", "DGD uGGDD uD", "G uGuuu G", "G DGuuu G", "uGGG GGGu uu"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		var story []byte
		for range 3 {
			for range 1 + random.IntN(5) {
				story = append(story, "GGDu"[random.IntN(4)])
			}
			story = append(story, ' ')
		}
		// The last day shows that the format can be checked.
		stories = append(stories, string(story)+[]string{"G", "Gu", "D", "GD"}[random.IntN(4)])
	}
	for _, story := range stories {
		for _, way := range everyWay {
			for _, oldest := range []bool{false, true} {
				left, _ := thinStory(t, story, way, retention.Policy{Daily: retention.Periods{Count: 5, Oldest: oldest}})
				for day, had := range strings.Fields(story) {
					has := strings.Fields(left)[day]
					assert.Equal(t, strings.Contains(had, "G"), strings.Contains(has, "G"), "%s, oldest %t: %q left %q", way, oldest, story, left)
				}
			}
		}
	}
}

func TestALongBacklogLosesNoDaysGoodBackup(t *testing.T) {
	story := strings.Repeat("GD ", 45) + "G"
	for _, way := range everyWay {
		left, err := thinStory(t, story, way, retention.Policy{Daily: retention.Periods{Count: 60}})
		assert.ErrorIs(t, err, vfs.ErrDamaged, way)
		assert.Equal(t, story, left, way)
	}
}

func TestApplyProbesAsARunDoes(t *testing.T) {
	for older := range 30 {
		story := strings.Repeat("u", older) + "G" + strings.Repeat("u", 30-older)
		run, _ := thinStory(t, story, "run", retention.Policy{Last: 1})
		applied, _ := thinStory(t, story, "apply", retention.Policy{Last: 1})
		assert.Equal(t, run, applied)
	}
}

// pruneBehind prunes a story's versions, which come before as many good ones of a later day.
func pruneBehind(t *testing.T, story string, newer int, policy vfs.PrunePolicy) (string, error) {
	bucket := s3Store(t)
	versions := versionsOf(story, func(time.Time) string { return "k" })
	told := slices.Clone(versions)
	for i := range newer {
		versions = append(versions, s3test.Version{Key: "k", Body: goodEtcd, ModTime: firstDay.AddDate(0, 1, 0).Add(time.Duration(i) * time.Second)})
	}
	_, err := bucket.S3.Seed("bucket", versions...)
	require.NoError(t, err)
	_, err = vfs.Prune(t.Context(), bucket.Root.Join("k"), policy)
	return leftOf(t, bucket, story, told), err
}

func TestAPruneChecksADayAlikeHoweverFarBackItIs(t *testing.T) {
	policy := vfs.PrunePolicy{Daily: vfs.Periods{Count: 5}, Monthly: vfs.Periods{Count: 5, Oldest: true}}
	for story, want := range map[string]string{
		"G GGG":                   "G ..G",
		"G GGD":                   "G .GD",
		"G GGu":                   "G .Gu",
		"G uuD":                   "G .uD",
		"G uuuuuuuuuuuuuuuuuuGuu": "G ..................G.u",
	} {
		// The day begins before, at and after the end of what one check sees.
		for _, newer := range []int{5, 2500, 9998, 9999, 10_000} {
			left, err := pruneBehind(t, story, newer, policy)
			assert.Equal(t, want, left, newer)
			assert.Equal(t, strings.Contains(story, "D"), err != nil, "%s behind %d: %v", story, newer, err)
		}
	}
}

func TestAPruneChecksADayWhoseGoodVersionWaitsForTheMonthsOldest(t *testing.T) {
	policy := vfs.PrunePolicy{Daily: vfs.Periods{Count: 5}, Monthly: vfs.Periods{Count: 5, Oldest: true}}
	left, err := pruneBehind(t, "G e GD", 9997, policy)
	require.ErrorIs(t, err, vfs.ErrDamaged)
	assert.Equal(t, "G e GD", left)
}

func TestAPruneLetsALargeHeadWaitThroughManyPages(t *testing.T) {
	for _, scope := range []vfs.VerifyScope{vfs.VerifyNewest, vfs.VerifyNone} {
		bucket := s3Store(t)
		var versions []s3test.Version
		for i := range 10_500 {
			versions = append(versions, s3test.Version{Key: "k", Body: []byte("x"), ModTime: firstDay.Add(time.Duration(i) * time.Second)})
		}
		versions = append(versions, s3test.Version{Key: "k", Body: goodEtcd, ModTime: firstDay.Add(20 * time.Hour)})
		_, err := bucket.S3.Seed("bucket", versions...)
		require.NoError(t, err)
		_, err = vfs.Prune(t.Context(), bucket.Root.Join("k"), vfs.PrunePolicy{Daily: vfs.Periods{Count: 5, Oldest: true}}, vfs.WithVerify(scope))
		require.NoError(t, err)
		left := bucket.Dump()["k"]
		assert.Equal(t, string(goodEtcd), left[0].Data)
		assert.Less(t, len(left), 4)
	}
}
