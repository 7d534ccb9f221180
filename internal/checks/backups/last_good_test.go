package backups

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// A story has a series' backups, oldest first: G is good, D damaged and u unchecked.
// A space begins the next day. In what is left, a dot stands for one that has gone.

var (
	contentOf = map[rune][]byte{'G': goodEtcd, 'D': damagedEtcd, 'u': garbage}
	everyWay  = []string{"run", "run-with-pins", "apply", "apply-no-rules", "prune"}
	firstDay  = time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC)
)

// thinStory returns what is left.
func thinStory(t *testing.T, story, way string, policy retention.Policy) (string, error) {
	bucket := s3Store(t)
	var versions []s3test.Version
	for day, backups := range strings.Fields(story) {
		for hour, kind := range backups {
			taken := firstDay.Add(time.Duration(24*day+hour) * time.Hour)
			key := taken.Format("d/2006-01-02T15.db")
			if way == "prune" {
				key = "k"
			}
			versions = append(versions, s3test.Version{Key: key, Body: contentOf[kind], ModTime: taken})
		}
	}
	_, err := bucket.S3.Seed("bucket", versions...)
	require.NoError(t, err)
	var failure error
	if way == "prune" {
		_, failure = vfs.Prune(t.Context(), bucket.Root.Join("k"), vfs.PrunePolicy{Last: policy.Last, Daily: vfs.Periods(policy.Daily)})
	} else {
		failure = waysToThin[way](t, bucket.Root.Join("d"), policy)
	}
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
	}, story), failure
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

func TestAPruneChecksADayThatIsManyPagesBack(t *testing.T) {
	// The day begins before, at and after the end of what one check sees.
	for _, newer := range []int{2500, 9998, 9999, 10_000, 10_500} {
		for _, bad := range [][]byte{damagedEtcd, garbage} {
			bucket := s3Store(t)
			versions := []s3test.Version{
				{Key: "k", Body: goodEtcd, ModTime: firstDay},
				{Key: "k", Body: bad, ModTime: firstDay.Add(time.Hour)},
			}
			next := s3test.Version{Key: "k", Body: goodEtcd, ModTime: firstDay.AddDate(0, 0, 1)}
			for range newer {
				next.ModTime = next.ModTime.Add(time.Second)
				versions = append(versions, next)
			}
			ids, err := bucket.S3.Seed("bucket", versions...)
			require.NoError(t, err)
			for range 2 {
				_, _ = vfs.Prune(t.Context(), bucket.Root.Join("k"), vfs.PrunePolicy{Daily: vfs.Periods{Count: 5}}) // damage fails it
			}
			left := bucket.Dump()["k"]
			require.Len(t, left, 3, newer)
			assert.Equal(t, ids[0], left[2].ID, newer)
		}
	}
}
