package retention_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

func TestMain(m *testing.M) {
	// A default only: -rapid.seed=0 picks another each time.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const day = 24 * time.Hour

var (
	now = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

	// folders are named b1, b2 and so on, and dated by when meta was written.
	folders = retention.Layout{Pattern: `b\d+`, Folder: true, LastFile: "meta", Required: []string{"data"}, OneSeries: true}
	k3s     = retention.Layout{Pattern: `snap-.+-(?P<time>\d+)`, TimeFormat: retention.UnixSeconds, OneSeries: true}
	keepOne = retention.Policy{Last: 1}
)

// bucket is a store in memory whose clock the test sets.
type bucket struct {
	testing.TB
	ctx   context.Context
	store *memfs.Path
	root  vfs.Path
	clock time.Time
}

func newBucket(tb testing.TB) *bucket { return newBucketWith(tb, memfs.WithVersions()) }

func newBucketWith(tb testing.TB, opt memfs.Option) *bucket {
	b := &bucket{TB: tb, ctx: tb.Context(), clock: now.Add(-100 * day)}
	b.store = memfs.New("bucket", opt, memfs.WithClock(func() time.Time { return b.clock }))
	b.root = b.store.Join("backups")
	return b
}

// ago sets the clock for what follows.
func (b *bucket) ago(d time.Duration) *bucket {
	b.clock = now.Add(-d)
	return b
}

// put writes files, a second apart.
func (b *bucket) put(names ...string) *bucket {
	for _, name := range names {
		b.clock = b.clock.Add(time.Second)
		require.NoError(b, b.store.Plant("backups/"+name, []byte(b.clock.String())))
	}
	return b
}

// backups writes complete backups in the folders layout.
func (b *bucket) backups(names ...string) *bucket {
	for _, name := range names {
		b.put(name+"/data", name+"/meta")
	}
	return b
}

func (b *bucket) softDelete(names ...string) *bucket {
	for _, name := range names {
		require.NoError(b, b.root.Join(name).Remove(b.ctx))
	}
	return b
}

func (b *bucket) lock(mode vfs.LockMode, until time.Time, names ...string) *bucket {
	for _, name := range names {
		require.NoError(b, vfs.SetRetention(b.ctx, b.root.Join(name), "", mode, until))
	}
	return b
}

func (b *bucket) run(layout retention.Layout, policy retention.Policy, opts ...vfs.SweepOption) (retention.Result, error) {
	return b.runAt(now, layout, policy, opts...)
}

func (b *bucket) runAt(t time.Time, layout retention.Layout, policy retention.Policy, opts ...vfs.SweepOption) (retention.Result, error) {
	b.clock = t
	return retention.Run(b.ctx, b.root, layout, policy, append(opts, vfs.WithNow(t))...)
}

func (b *bucket) mustRun(layout retention.Layout, policy retention.Policy, opts ...vfs.SweepOption) retention.Result {
	b.Helper()
	res, err := b.run(layout, policy, opts...)
	require.NoError(b, err)
	return res
}

func (b *bucket) plan(layout retention.Layout, policy retention.Policy) retention.Plan {
	b.Helper()
	inv, err := retention.Find(b.ctx, b.root, layout)
	require.NoError(b, err)
	plan, err := policy.Plan(inv, now)
	require.NoError(b, err)
	return plan
}

// stored has a line for each version that the store really holds.
func (b *bucket) stored() []string {
	var all []string
	for _, v := range b.store.Dump() {
		all = append(all, describe(v.Key, v.DeleteMarker))
	}
	return all
}

func describe(key string, marker bool) string {
	if key = strings.TrimPrefix(key, "backups/"); marker {
		return key + " (marker)"
	}
	return key
}

func (b *bucket) holds(want ...string) {
	b.Helper()
	require.Equal(b, want, b.stored())
}

func reasons(plan retention.Plan) map[string]retention.Reason {
	all := map[string]retention.Reason{}
	for _, d := range plan.Decisions {
		all[d.Name] = d.Reason
	}
	return all
}

func statuses(res retention.Result) []string {
	var all []string
	for _, r := range res.Removals {
		all = append(all, fmt.Sprint(r.Name, " ", r.Status))
	}
	return all
}

func kept(plan retention.Plan) []string {
	var names []string
	for _, d := range plan.Decisions {
		if !d.Remove {
			names = append(names, d.Name)
		}
	}
	slices.Sort(names)
	return names
}

// anyContent is a tool's layout for a test whose files are no real snapshots.
func anyContent(l retention.Layout) retention.Layout {
	l.Format = ""
	return l
}
