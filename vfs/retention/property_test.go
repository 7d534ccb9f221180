package retention_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// span draws from several scales, on a grid so that equal times and exact boundaries are common.
func span(t *rapid.T, least int) time.Duration {
	unit := rapid.SampledFrom([]time.Duration{15 * time.Minute, 5 * time.Hour, day, 20 * day}).Draw(t, "unit")
	return unit * time.Duration(rapid.IntRange(least, 40).Draw(t, "units"))
}

func drawPolicy(t *rapid.T) retention.Policy {
	p := retention.Policy{Location: time.FixedZone("", 1800*rapid.IntRange(-20, 20).Draw(t, "zone"))}
	rule := func() periods {
		r := periods{Oldest: rapid.Bool().Draw(t, "oldest")}
		switch rapid.IntRange(0, 5).Draw(t, "kind") {
		case 4:
			r.Count = rapid.IntRange(1, 4).Draw(t, "count")
		case 5:
			r.Within = span(t, 1)
		}
		return r
	}
	simple := rule()
	p.Last, p.Within = simple.Count, simple.Within
	p.Hourly, p.Daily, p.Weekly, p.Monthly, p.Yearly = rule(), rule(), rule(), rule(), rule()
	if p.Validate() != nil {
		p.Within = time.Nanosecond
	}
	p.Grace = span(t, 0)
	return p
}

func drawInventory(t *rapid.T) retention.Inventory {
	states := []retention.State{retention.Complete, retention.Complete, retention.Remnant, retention.Deleted, retention.Incomplete}
	var inv retention.Inventory
	for i := range rapid.IntRange(1, 40).Draw(t, "backups") {
		inv.Backups = append(inv.Backups, retention.Backup{
			Name: fmt.Sprint("b", i), Group: rapid.SampledFrom([]string{"", "", "other"}).Draw(t, "group"),
			Time: now.Add(-span(t, -2)), Changed: now.Add(-span(t, 0)),
			State: rapid.SampledFrom(states).Draw(t, "state"), Size: rapid.Int64Range(0, 3).Draw(t, "size"),
		})
	}
	return inv
}

func mustPlan(t require.TestingT, p retention.Policy, backups []retention.Backup, at time.Time) retention.Plan {
	plan, err := p.Plan(retention.Inventory{Backups: backups}, at)
	require.NoError(t, err)
	return plan
}

func survivors(plan retention.Plan, into []retention.Backup) []retention.Backup {
	for i := range plan.Decisions {
		if d := &plan.Decisions[i]; !d.Remove {
			into = append(into, d.Backup)
		}
	}
	return into
}

func TestInputOrderDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy, backups := drawPolicy(t), drawInventory(t).Backups
		shuffled := rapid.Permutation(backups).Draw(t, "order")
		require.Equal(t, mustPlan(t, policy, backups, now), mustPlan(t, policy, shuffled, now))
	})
}

func TestASecondPlanRemovesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := drawPolicy(t)
		first := mustPlan(t, policy, drawInventory(t).Backups, now)
		require.Equal(t, kept(first), kept(mustPlan(t, policy, survivors(first, nil), now)))
	})
}

func TestNoPolicyOrClockLeavesAGroupWithoutACompleteBackup(t *testing.T) {
	groupsWith := func(backups []retention.Backup, states ...retention.State) map[string]bool {
		groups := map[string]bool{}
		for _, b := range backups {
			if slices.Contains(states, b.State) {
				groups[b.Group] = true
			}
		}
		return groups
	}
	rapid.Check(t, func(t *rapid.T) {
		before := drawInventory(t).Backups
		after := before
		for range 4 {
			after = survivors(mustPlan(t, drawPolicy(t), after, now.Add(span(t, -40)*50)), nil)
		}
		require.Equal(t, groupsWith(before, retention.Complete), groupsWith(after, retention.Complete))
		require.Equal(t, groupsWith(before, retention.Complete, retention.Deleted), groupsWith(after, retention.Complete, retention.Deleted))
	})
}

func TestEmptyBackupsAndStubsCostNoOtherBackup(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy, all := drawPolicy(t), drawInventory(t).Backups
		var good []retention.Backup
		for i, b := range all {
			if b.Size < 2 {
				continue
			}
			all[i].Size *= whole
			if b.State == retention.Complete {
				good = append(good, all[i])
			}
		}
		require.Subset(t, kept(mustPlan(t, policy, all, now)), kept(mustPlan(t, policy, good, now)))
	})
}

func TestOnlyCompleteBackupsCountTowardsRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := drawPolicy(t)
		all := append(drawInventory(t).Backups, retention.Backup{Name: "one", Time: now.Add(-day), State: retention.Complete, Size: 1},
			retention.Backup{Name: "two", Group: "other", Time: now.Add(-day), State: retention.Complete, Size: 1})
		complete := slices.DeleteFunc(slices.Clone(all), func(b retention.Backup) bool { return b.State != retention.Complete })
		together := reasons(mustPlan(t, policy, all, now))
		for name, reason := range reasons(mustPlan(t, policy, complete, now)) {
			require.Equal(t, reason, together[name], name)
		}
	})
}

func TestARemnantGoesWithoutGraceOnlyIfItWouldGoWhenComplete(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy, backups := drawPolicy(t), drawInventory(t).Backups
		for i := range backups { // leaves the guards for ties and empty files out of it
			backups[i].Size, backups[i].Changed = 1, now
		}
		actual := reasons(mustPlan(t, policy, backups, now))
		for i, b := range backups {
			if b.State == retention.Remnant {
				whole := slices.Clone(backups)
				whole[i].State = retention.Complete
				wouldGo := reasons(mustPlan(t, policy, whole, now))[b.Name] == retention.RemoveExpired
				require.Equal(t, wouldGo, actual[b.Name] == retention.RemoveRemnant, b.Name)
			}
		}
	})
}

func TestARunDoesWhatItsDryRunSaidAndASecondRemovesNothing(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		b := newBucket(t).backups("b0")
		for range rapid.IntRange(1, 30).Draw(rt, "steps") {
			b.clock = b.clock.Add(span(rt, 0) / 200)
			name := fmt.Sprint("b", rapid.IntRange(1, 8).Draw(rt, "backup"))
			file := name + rapid.SampledFrom([]string{"/data", "/meta", "/extra"}).Draw(rt, "file")
			switch rapid.IntRange(0, 3).Draw(rt, "step") {
			case 0, 1:
				b.backups(name)
			case 2:
				b.put(file)
			case 3:
				b.softDelete(file)
			}
		}
		policy, before := drawPolicy(rt), b.stored()
		dry, err := b.run(folders, policy, vfs.WithDryRun())
		require.NoError(rt, err)
		require.Equal(rt, before, b.stored())

		res, err := b.run(folders, policy)
		require.NoError(rt, err)
		require.Equal(rt, dry.Removals, res.Removals)
		require.Equal(rt, dry.Report.Removed, res.Report.Removed)
		want := slices.DeleteFunc(before, func(key string) bool { return slices.Contains(statuses(dry), key[:2]+" removed") })
		require.Equal(rt, want, b.stored())

		res, err = b.run(folders, policy)
		require.NoError(rt, err)
		require.Empty(rt, res.Removals)
	})
}

// etcdManagerKeeps states etcd-manager's rule as it does, in bands of age, with
// the one guard that applies to complete backups.
func etcdManagerKeeps(names []string, at time.Time, hourly, daily time.Duration) []string {
	keep, oldest, newest := map[string]bool{}, map[string]string{}, ""
	for _, name := range slices.Sorted(slices.Values(names)) {
		stamp, err := time.Parse(time.RFC3339, name[:strings.IndexByte(name, 'Z')+1])
		age, period := at.Sub(stamp), ""
		switch {
		case err != nil, age < time.Hour:
			keep[name] = true
		case age < hourly:
			period = name[:len("2026-03-04T05")]
		case age < daily:
			period = name[:len("2026-03-04")]
		}
		if period != "" && oldest[period] == "" {
			oldest[period], keep[name] = name, true
		}
		if err == nil && age >= 0 {
			newest = name
		}
	}
	if newest != "" {
		keep[newest] = true
	}
	return slices.Sorted(maps.Keys(keep))
}

func TestThePresetKeepsWhatEtcdManagerKeeps(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		hourly, daily := span(rt, 0), span(rt, 0)
		policy, err := retention.EtcdManagerPolicy(func(name string) string {
			if strings.Contains(name, "HOURLY") {
				return hourly.String()
			}
			return daily.String()
		})
		require.NoError(rt, err)
		at := now.Add(span(rt, 0) / 3)
		names := []string{"control", "2026-02-30T00:00:00Z-000001"}
		for i := range rapid.IntRange(1, 150).Draw(rt, "backups") {
			near := rapid.SampledFrom([]time.Duration{0, hourly, daily}).Draw(rt, "boundary")
			names = append(names, fmt.Sprintf("%s-%06d", at.Add(-near-span(rt, -10)/3).Format(time.RFC3339), i))
		}
		b := newBucket(t)
		for _, name := range names {
			b.put(name+"/etcd.backup.gz", name+"/_etcd_backup.meta")
		}
		_, err = b.runAt(at, anyContent(retention.EtcdManagerLayout()), policy)
		require.NoError(rt, err)
		require.Equal(rt, etcdManagerKeeps(names, at, hourly, daily), b.folders())
	})
}

func (b *bucket) folders() []string {
	var names []string
	for _, key := range b.stored() {
		name, _, _ := strings.Cut(key, "/")
		names = append(names, name)
	}
	return slices.Compact(names)
}

// Every hour is planned on the list of backups alone. A bucket gets the same
// backups, is cleaned up monthly and then hourly for the last two days, and must
// match that list each time.
func TestABucketStopsGrowingOverThreeYears(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	const hours = 3 * 365 * 24
	policy, err := retention.EtcdManagerPolicy(func(name string) string {
		return map[string]string{"ETCD_MANAGER_DAILY_BACKUPS_RETENTION": "90d"}[name]
	})
	require.NoError(t, err)
	b := newBucket(t)
	var list []retention.Backup
	most := [3]int{}
	start := now.Truncate(day)
	for hour := 1; hour <= hours; hour++ {
		at := start.Add(time.Duration(hour) * time.Hour)
		for minutes := 55; minutes > 0; minutes -= 15 {
			b.clock = at.Add(-time.Duration(minutes) * time.Minute)
			name := b.clock.Format(time.RFC3339) + "-000001"
			list = append(list, retention.Backup{Name: name, Time: b.clock, State: retention.Complete})
			require.NoError(t, b.store.Plant("backups/"+name+"/etcd.backup.gz", nil))
			require.NoError(t, b.store.Plant("backups/"+name+"/_etcd_backup.meta", nil))
		}
		plan := mustPlan(t, policy, list, at)
		list = survivors(plan, list[:0])
		year := (hour - 1) / (365 * 24)
		most[year] = max(most[year], len(list))
		if hour%(30*24) == 0 || hour >= hours-48 {
			_, err := b.runAt(at, anyContent(retention.EtcdManagerLayout()), policy)
			require.NoError(t, err)
			require.Equal(t, kept(plan), b.folders(), at)
			require.Len(t, b.stored(), 2*len(list))
		}
	}
	// The last hour's 4, then 167 hours, then a backup for each of 83 days and the one that the week cuts.
	require.Equal(t, [3]int{254, 254, 254}, most)
}
