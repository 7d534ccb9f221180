package divide

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
)

// sorted is a store whose entry i has the key key(i), so that a huge tree takes no memory.
type sorted struct {
	driver.Backend
	n                int
	key              func(i int) string
	requests, listed atomic.Int64
}

func sortedOf(keys []string) *sorted {
	slices.Sort(keys)
	return &sorted{n: len(keys), key: func(i int) string { return keys[i] }}
}

// upTo counts the entries up to and including a key.
func (s *sorted) upTo(key string) int {
	return sort.Search(s.n, func(i int) bool { return s.key(i) > key })
}

func (s *sorted) List(_ context.Context, q driver.ListRequest) (page driver.Page, _ error) {
	i, err := strconv.Atoi(q.Cursor)
	if err != nil {
		i = sort.Search(s.n, func(i int) bool { return s.key(i) >= q.Prefix && s.key(i) > q.StartAfter })
	}
	for page.Seamless = true; i < s.n && strings.HasPrefix(s.key(i), q.Prefix); i++ {
		if n := len(page.Entries); n == history.FullPage || n == q.Limit && n > 0 {
			page.Next = strconv.Itoa(i)
			break
		}
		page.Entries = append(page.Entries, driver.Entry{Key: s.key(i), VersionID: strconv.Itoa(i), Current: i == 0 || s.key(i-1) != s.key(i)})
	}
	s.requests.Add(1)
	s.listed.Add(int64(len(page.Entries)))
	return page, nil
}

func (s *sorted) lister() *history.Lister {
	return history.New(store.New(s).NewClient(), history.Mode{})
}

func (s *sorted) Traits() driver.Traits {
	return driver.Traits{Versioned: true, Markers: true, Seeks: true}
}

// largest returns the size of the largest range, as a multiple of the mean.
func (s *sorted) largest(bounds []string) float64 {
	most, before := 0, 0
	for _, bound := range bounds {
		end := s.upTo("t/" + bound)
		most, before = max(most, end-before), end
	}
	return float64(max(most, s.n-before)*(len(bounds)+1)) / float64(s.n)
}

func dated(i int) string {
	return time.Date(2018, 3, 9, 0, 0, 7, 0, time.UTC).Add(time.Duration(i/4)*15*time.Minute).Format(time.RFC3339) + []string{"/data.gz", "/meta"}[i/2%2]
}

// layouts name entry i of n.
var layouts = map[string]func(r *rand.Rand, i, n int) string{
	"dated folders":   func(_ *rand.Rand, i, _ int) string { return dated(i) },
	"hashes":          func(r *rand.Rand, _, _ int) string { return fmt.Sprintf("%016x", r.Uint64()) },
	"one huge folder": func(_ *rand.Rand, i, _ int) string { return fmt.Sprintf("uploads/images/IMG_%d.jpeg", i) },
	"a huge folder among 1,000 tiny ones": func(r *rand.Rand, i, n int) string {
		if i < 10_000 {
			return fmt.Sprintf("user-%04d/%d", i%1000, i)
		}
		return fmt.Sprintf("user-0537/%08x", r.Uint32())
	},
	"a huge folder among 60 of the same names": func(_ *rand.Rand, i, n int) string {
		if i < n/3 {
			return fmt.Sprintf("job-%02d/part-%07d", i%60, i/60)
		}
		return fmt.Sprintf("job-37/part-%07d", i)
	},
	"days that grow": func(r *rand.Rand, _, _ int) string {
		day := time.Date(2026, 2, 11, 0, 0, 0, 0, time.UTC).AddDate(0, 0, -int(r.ExpFloat64()*150))
		return fmt.Sprintf("%s/%08x.json", day.Format("year=2006/month=01/day=02"), r.Uint32())
	},
	"tenants of very different sizes": func(r *rand.Rand, _, _ int) string {
		tenant := uint32(200*r.Float64()*r.Float64()*r.Float64()*r.Float64()+1) * 2654435761
		return fmt.Sprintf("%08x/%08x", tenant, r.Uint32())
	},
	"dates, hashes and counters": func(r *rand.Rand, i, _ int) string {
		return []string{"backups/" + dated(i/4), fmt.Sprintf("blobs/sha256/%016x", r.Uint64()), fmt.Sprintf("blobs/sha256/%016x", r.Uint64()), fmt.Sprintf("wal/%012d", i/4)}[i%4]
	},
	"long histories in one folder": func(r *rand.Rand, i, _ int) string {
		if i%2 == 0 {
			return fmt.Sprintf("state/%d.tfstate", i/2/300)
		}
		return fmt.Sprintf("logs/%08x", r.Uint32())
	},
	"words": func(r *rand.Rand, _, _ int) (name string) {
		words := strings.Fields("the report Report final draft sales scan 2024 2025 été 写真 😀 a an and budget photo notes plan")
		for range 6 {
			name += words[int(float64(len(words))*r.Float64()*r.Float64())] + []string{" ", "_", "/"}[r.IntN(3)]
		}
		return name
	},
	"base64": func(r *rand.Rand, _, _ int) (name string) {
		for range 8 {
			name += string("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"[r.IntN(64)])
		}
		return name
	},
}

// listAll returns how many entries a split listing of a range takes from the store.
func (s *sorted) listAll(t *testing.T, names history.Range) int64 {
	l := history.New(s.lister().Client, history.Mode{Prefix: "t/", Names: names})
	before := s.listed.Load()
	require.NoError(t, l.Split(t.Context(), driver.ListRequest{Prefix: "t/", Versions: true}, 32, history.Window, func() func(*history.Chunk) error {
		return func(*history.Chunk) error { return nil }
	}))
	return s.listed.Load() - before
}

func TestSixteenShardsAreBalancedAndListLittleMoreThanOneRun(t *testing.T) {
	sizes, slow := []int{120_000}, os.Getenv("VERSOFS_TEST_SLOW") != ""
	if slow {
		sizes = []int{120_000, 200_000, 1_000_000}
	}
	for name, layout := range layouts {
		for _, n := range sizes {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				plain := slices.Contains([]string{"dated folders", "hashes", "one huge folder"}, name)
				if testing.Short() && name != "dated folders" {
					t.Skip("it needs a large tree")
				}
				keys, random := make([]string, n), rand.New(rand.NewPCG(1, 2))
				for i := range keys {
					keys[i] = "t/" + layout(random, i, n)
				}
				s := sortedOf(keys)
				d, err := Tree(t.Context(), s.lister(), "t/", 16)
				require.NoError(t, err)
				require.Len(t, d.Bounds, 15)
				assert.Equal(t, s.listed.Load(), d.Listed)
				t.Logf("largest %.2f; %d probes listed %d, and estimated %d", s.largest(d.Bounds), s.requests.Load(), d.Listed, d.Entries)
				assert.LessOrEqual(t, s.largest(d.Bounds), 2.0)
				assert.Less(t, d.Listed, int64(60_000))
				if plain || slow {
					shards, edges := int64(0), slices.Concat([]string{""}, d.Bounds, []string{""})
					for i := range 16 {
						shards += s.listAll(t, history.Range{After: edges[i], UpTo: edges[i+1]})
					}
					together := float64(shards) / float64(s.listAll(t, history.Range{}))
					t.Logf("together they list %.2f times as much, and %.2f times the tree", together, float64(shards)/float64(n))
					assert.LessOrEqual(t, together, 1.2)
				}
			})
		}
	}
}

func TestABillionEntriesAreDividedFromAFewThousandProbes(t *testing.T) {
	const n = 1_000_000_000
	hash := func(i, of int) string { return fmt.Sprintf("%016x", uint64(i)*((1<<64-1)/uint64(of))) }
	hour := func(i int) string {
		return time.Date(2019, 5, 20, i/20_000, 0, 0, 0, time.UTC).Format("2006/01/02/15/") + hash(i%20_000, 20_000)
	}
	for name, key := range map[string]func(i int) string{
		"dated folders":   func(i int) string { return "t/" + hour(i) },
		"hashes":          func(i int) string { return "t/" + hash(i, n) },
		"one huge folder": func(i int) string { return fmt.Sprintf("t/in/part-%012d", i/2) },
		"dates and hashes": func(i int) string {
			if i < n/3 {
				return "t/blobs/" + hash(i, n/3)
			}
			return "t/logs/" + hour(i)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &sorted{n: n, key: key}
			d, err := Tree(t.Context(), s.lister(), "t/", 16)
			require.NoError(t, err)
			t.Logf("largest %.2f; %d probes listed %d, and estimated %d", s.largest(d.Bounds), s.requests.Load(), d.Listed, d.Entries)
			assert.LessOrEqual(t, s.largest(d.Bounds), 2.0)
			assert.Less(t, s.requests.Load(), int64(4000))
			assert.InEpsilon(t, n, d.Entries, 0.5)
		})
	}
}

func TestAStoreThatCannotSeekIsDividedFromAFullListing(t *testing.T) {
	s := &sorted{n: 2 * maxSample, key: func(i int) string { return fmt.Sprintf("t/%07d", i*i/100_000) }}
	if testing.Short() {
		s.n = 20_000
	}
	l := s.lister()
	l.Seeks = false
	d, err := Tree(t.Context(), l, "t/", 16)
	require.NoError(t, err)
	assert.EqualValues(t, s.n, d.Entries)
	assert.Less(t, s.largest(d.Bounds), 1.1)
}

func TestAnyTreeGivesExactlyTheRangesAskedFor(t *testing.T) {
	pieces := []string{"a", "b", "/", ".", "~", "\x01", "é", "è", "世", "\U0010FFFF", "\xff", "\x80", "long-shared-name-"}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys := make([]string, []int{0, 1, 5, 300, 2000}[seed%5])
		for i := range keys {
			keys[i] = "t/"
			for range random.IntN(6) {
				keys[i] += pieces[random.IntN(1+int(seed)%len(pieces)):][random.IntN(len(pieces)-int(seed)%len(pieces))]
			}
		}
		n := []int{1, 2, 16, 1024}[seed%4]
		d, err := Tree(t.Context(), sortedOf(keys).lister(), "t/", n)
		require.NoError(t, err)
		require.Len(t, d.Bounds, n-1)
		for i, bound := range d.Bounds {
			require.True(t, bound != "" && (i == 0 || bound > d.Bounds[i-1]), "seed %d: %q", seed, d.Bounds)
		}
	}
}

func TestOneHugeHistoryLeavesTheOtherRangesEven(t *testing.T) {
	s := &sorted{n: 60_000, key: func(i int) string { return fmt.Sprintf("t/%05d", max(i, 45_000)) }}
	d, err := Tree(t.Context(), s.lister(), "t/", 4)
	require.NoError(t, err)
	for i, want := range []int{45_000, 50_000, 55_000} {
		assert.InDelta(t, want, s.upTo("t/"+d.Bounds[i]), 1000)
	}
}
