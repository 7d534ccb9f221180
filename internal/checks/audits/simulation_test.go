package audits

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	raw "google.golang.org/api/storage/v1"

	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

// version is one with data. It is live while replaced is zero.
type version struct {
	key, class        string
	size              int64
	written, replaced time.Time
	gone              bool
}

// nextDay does to a history, newest first, what a provider's rules do at one time.
type nextDay func(history []version, today time.Time)

// simulate lets the rules run now and then at each midnight, until nothing is left to happen.
// It returns when the live version ended, which is zero for never.
func simulate(history []version, step nextDay) (ended time.Time) {
	wasLive := history[0].replaced.IsZero()
	for today := now; today.Before(now.Add(200 * day)); today = today.Truncate(day).Add(day) {
		for before := []version(nil); !slices.Equal(before, history); {
			before = slices.Clone(history)
			step(history, today)
		}
		if wasLive && ended.IsZero() && !history[0].replaced.IsZero() {
			ended = today
		}
	}
	return ended
}

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

var prefixes = []string{"", "", "a", "a/", "a/1", "b/"}

func randomS3Rules(r *rand.Rand) (rules []types.LifecycleRule) {
	for i := range 1 + r.IntN(4) {
		rule := types.LifecycleRule{ID: aws.String(fmt.Sprint("rule ", i)), Status: pick(r, types.ExpirationStatusEnabled, "Enabled", "Enabled", "Disabled")}
		prefix := aws.String(pick(r, prefixes...))
		size := aws.Int64(1 + r.Int64N(8))
		rule.Filter = pick(r,
			&types.LifecycleRuleFilter{Prefix: prefix}, &types.LifecycleRuleFilter{Prefix: prefix},
			&types.LifecycleRuleFilter{ObjectSizeGreaterThan: size}, &types.LifecycleRuleFilter{ObjectSizeLessThan: size},
			&types.LifecycleRuleFilter{And: &types.LifecycleRuleAndOperator{Prefix: prefix, ObjectSizeGreaterThan: size, ObjectSizeLessThan: aws.Int64(*size + 4)}})
		if r.IntN(2) == 0 {
			rule.Expiration = pick(r, &types.LifecycleExpiration{Days: aws.Int32(1 + r.Int32N(60))}, &types.LifecycleExpiration{Days: aws.Int32(1 + r.Int32N(60))},
				&types.LifecycleExpiration{Date: aws.Time(now.Truncate(day).AddDate(0, 0, r.IntN(60)-5))})
		}
		if rule.Expiration == nil || r.IntN(2) == 0 {
			rule.NoncurrentVersionExpiration = &types.NoncurrentVersionExpiration{
				NoncurrentDays: aws.Int32(1 + r.Int32N(40)), NewerNoncurrentVersions: pick(r, nil, aws.Int32(1+r.Int32N(3))),
			}
		}
		rules = append(rules, rule)
	}
	return rules
}

func s3Matches(rule types.LifecycleRule, v version) bool {
	f := *rule.Filter
	if f.And != nil {
		f = types.LifecycleRuleFilter{Prefix: f.And.Prefix, ObjectSizeGreaterThan: f.And.ObjectSizeGreaterThan, ObjectSizeLessThan: f.And.ObjectSizeLessThan}
	}
	return rule.Status == "Enabled" && strings.HasPrefix(v.key, aws.ToString(f.Prefix)) &&
		(f.ObjectSizeGreaterThan == nil || v.size > *f.ObjectSizeGreaterThan) && (f.ObjectSizeLessThan == nil || v.size < *f.ObjectSizeLessThan)
}

func s3Day(rules []types.LifecycleRule) nextDay {
	return func(history []version, today time.Time) {
		// The day of the event itself does not count.
		passed := func(since time.Time, days int32) bool {
			return today.Truncate(day).Sub(since.Truncate(day)) > time.Duration(days)*day
		}
		var newer int32
		for i := range history {
			v := &history[i]
			if v.gone {
				continue
			}
			for _, rule := range rules {
				e := rule.Expiration
				if e != nil && v.replaced.IsZero() && s3Matches(rule, *v) && (e.Days != nil && passed(v.written, *e.Days) || e.Date != nil && !today.Before(*e.Date)) {
					v.replaced = today
				}
			}
			if v.replaced.IsZero() {
				continue
			}
			for _, rule := range rules {
				if e := rule.NoncurrentVersionExpiration; e != nil && s3Matches(rule, *v) && passed(v.replaced, *e.NoncurrentDays) {
					v.gone = v.gone || newer >= aws.ToInt32(e.NewerNoncurrentVersions)
				}
			}
			newer++
		}
	}
}

var gcsClasses = []string{"STANDARD", "NEARLINE", "COLDLINE"}

func randomGCSRules(r *rand.Rand) (rules []*raw.BucketLifecycleRule) {
	for range 1 + r.IntN(4) {
		c := raw.BucketLifecycleRuleCondition{
			Age:                 pick(r, nil, aws.Int64(r.Int64N(60)), aws.Int64(1+r.Int64N(60))),
			IsLive:              pick(r, nil, aws.Bool(true), aws.Bool(false)),
			MatchesPrefix:       pick(r, nil, nil, []string{pick(r, prefixes[2:]...), "b/2"}),
			MatchesSuffix:       pick(r, nil, nil, nil, []string{"1/f", "2/f"}),
			MatchesStorageClass: pick(r, nil, nil, []string{pick(r, gcsClasses...)}),
		}
		date := now.AddDate(0, 0, r.IntN(60)-40).Format(time.DateOnly)
		switch r.IntN(7) {
		case 0:
			c.CreatedBefore = date
		case 1:
			c.NoncurrentTimeBefore = date
		case 2:
			c.DaysSinceNoncurrentTime = 1 + r.Int64N(30)
		case 3:
			c.NumNewerVersions = 1 + r.Int64N(3)
		}
		rule := gcsDelete(c)
		if r.IntN(4) == 0 {
			rule.Action = &raw.BucketLifecycleRuleAction{Type: "SetStorageClass", StorageClass: pick(r, gcsClasses[1:]...)}
		}
		rules = append(rules, rule)
	}
	return rules
}

func gcsMatches(c *raw.BucketLifecycleRuleCondition, v version, newer int64, today time.Time) bool {
	some := func(list []string, matches func(string, string) bool, text string) bool {
		return list == nil || slices.ContainsFunc(list, func(item string) bool { return matches(text, item) })
	}
	live := v.replaced.IsZero()
	return some(c.MatchesPrefix, strings.HasPrefix, v.key) && some(c.MatchesSuffix, strings.HasSuffix, v.key) &&
		some(c.MatchesStorageClass, strings.EqualFold, v.class) &&
		(c.IsLive == nil || *c.IsLive == live) &&
		(c.Age == nil || today.Sub(v.written) >= time.Duration(*c.Age)*day) &&
		(c.CreatedBefore == "" || v.written.Format(time.DateOnly) < c.CreatedBefore) &&
		(c.NoncurrentTimeBefore == "" || !live && v.replaced.Format(time.DateOnly) < c.NoncurrentTimeBefore) &&
		(c.DaysSinceNoncurrentTime == 0 || !live && today.Sub(v.replaced) >= time.Duration(c.DaysSinceNoncurrentTime)*day) &&
		newer >= c.NumNewerVersions
}

func gcsDay(rules []*raw.BucketLifecycleRule) nextDay {
	return func(history []version, today time.Time) {
		var newer int64
		for i := range history {
			v := &history[i]
			if v.gone {
				continue
			}
			for acted := true; acted && !v.gone; {
				acted = gcsAct(rules, v, newer, today)
			}
			newer++
		}
	}
}

// gcsAct deletes, or else moves to the coldest class that a rule asks for.
func gcsAct(rules []*raw.BucketLifecycleRule, v *version, newer int64, today time.Time) (acted bool) {
	class := v.class
	for _, rule := range rules {
		switch {
		case !gcsMatches(rule.Condition, *v, newer, today):
		case rule.Action.Type == "Delete" && v.replaced.IsZero():
			v.replaced = today
			return true
		case rule.Action.Type == "Delete":
			v.gone = true
			return true
		case slices.Index(gcsClasses, rule.Action.StorageClass) > slices.Index(gcsClasses, class):
			class = rule.Action.StorageClass
		}
	}
	acted = class != v.class
	v.class = class
	return acted
}

// randomHistory writes one file's past, and returns it newest first. GCS counts its days
// from the very time, so there it is at midnight, when the simulation looks.
func (b *bucket) randomHistory(r *rand.Rand, key string) (history []version) {
	b.clock = now.Truncate(day).AddDate(0, 0, -50)
	for range 1 + r.IntN(7) {
		b.clock = b.clock.Truncate(day).AddDate(0, 0, 1+r.IntN(7))
		if b.S3 != nil {
			b.clock = b.clock.Add(time.Duration(r.IntN(24)) * time.Hour)
		}
		deletes := len(history) > 0 && history[0].replaced.IsZero() && r.IntN(4) == 0
		if len(history) > 0 && history[0].replaced.IsZero() {
			history[0].replaced = b.clock
		}
		if deletes {
			b.Remove(key)
			continue
		}
		v := version{key: key, class: "STANDARD", size: 1 + r.Int64N(10), written: b.clock}
		if b.S3 != nil {
			b.seedS3(s3test.Version{Key: key, Size: v.size, ModTime: v.written})
		} else {
			v.class = pick(r, gcsClasses...)
			b.GCS.Put("bucket", gcstest.Object{Name: key, Data: make([]byte, v.size), StorageClass: v.class})
		}
		history = slices.Insert(history, 0, v)
	}
	b.clock = now
	return history
}

func TestWhatAnAuditPredictsOfFilesEqualsASimulation(t *testing.T) {
	for name, start := range map[string]func(*testing.T, *rand.Rand) (*bucket, nextDay){
		"S3": func(t *testing.T, r *rand.Rand) (*bucket, nextDay) {
			b, rules := onS3(t), randomS3Rules(r)
			b.s3Rules(rules...)
			return b, s3Day(rules)
		},
		"GCS": func(t *testing.T, r *rand.Rand) (*bucket, nextDay) {
			b, rules := onGCS(t), randomGCSRules(r)
			b.gcsRules(rules...)
			return b, gcsDay(rules)
		},
	} {
		for seed := range uint64(200) {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 1))
				b, step := start(t, r)
				for _, folder := range []string{"a/1", "a/2", "ab", "b/1", "b/2"} {
					b.compare(folder, b.randomHistory(r, folder+"/f"), step)
				}
			})
		}
	}
}

func (b *bucket) compare(folder string, history []version, step nextDay) {
	found := b.audit(folder)
	future := slices.Clone(history)
	assert.Equal(b, simulate(future, step), found.of(report.CodeFileExpiry).Time, "%s: when the current version ends", folder)

	want, got := map[string][2]int64{}, map[string][2]int64{}
	for i, v := range history {
		if !v.replaced.IsZero() && !future[i].gone {
			want[v.class] = [2]int64{want[v.class][0] + 1, want[v.class][1] + v.size}
		}
	}
	for _, u := range found.Unfreed {
		got[u.Class] = [2]int64{got[u.Class][0] + u.Versions, got[u.Class][1] + u.Bytes}
	}
	assert.Equal(b, want, got, "%s: the versions and bytes that stay for ever", folder)

	if !history[0].replaced.IsZero() {
		return
	}
	history[0].replaced = now
	var lost time.Time
	simulate(history, func(history []version, today time.Time) {
		if step(history, today); history[0].gone && lost.IsZero() {
			lost = today
		}
	})
	predicted := found.of(report.CodeUndo).Time
	if predicted.After(now) && !predicted.Equal(predicted.Truncate(day)) {
		predicted = predicted.Truncate(day).Add(day) // the simulation sees it at the next midnight
	}
	assert.Equal(b, lost, predicted, "%s: until when a delete could be undone", folder)
}

// losesABackup takes a dump each night, and thins at each midnight. It reports whether a
// rule of so many days ever takes one that a rule of the policy keeps.
func losesABackup(t *testing.T, policy retention.Policy, nights int, days int32) bool {
	inv := retention.Inventory{Layout: dumps}
	for night := 1 - nights; night < 90; night++ {
		midnight := now.Truncate(day).AddDate(0, 0, night)
		plan, err := policy.Plan(inv, midnight)
		require.NoError(t, err)
		inv.Backups = nil
		for _, d := range plan.Decisions {
			if d.Remove {
				continue
			}
			if night > 0 && d.Reason != retention.KeepNewest && midnight.Sub(d.Time.Truncate(day)) > time.Duration(days)*day {
				return true
			}
			inv.Backups = append(inv.Backups, d.Backup)
		}
		taken := midnight.Add(3 * time.Hour)
		inv.Backups = append(inv.Backups, retention.Backup{Name: dumpAt(taken), Time: taken, State: retention.Complete, Size: 4})
	}
	return false
}

func TestWhatAnAuditPredictsOfBackupsEqualsASimulation(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		var policy retention.Policy
		byCount := false
		for range 1 + r.IntN(2) {
			n := 2 + r.IntN(20)
			switch r.IntN(5) {
			case 0:
				policy.Within = time.Duration(n) * day
			case 1:
				policy.Daily.Within = time.Duration(n) * day
			case 2:
				policy.Daily.Count = n
			case 3:
				policy.Weekly.Count = 2 + n/8
			default:
				policy.Last = n
				byCount = true
			}
		}
		days := 1 + r.Int32N(25)
		nights := 2 + r.IntN(int(days))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			b := onS3(t)
			b.nightly(nights)
			b.expireAfter("db/", days)
			got := b.auditBackups(dumps, policy).of(report.CodeBackupExpiry)
			loses := losesABackup(t, policy, nights, days)
			// Under a day's loss depends on the hour at which further backups come.
			if onTheEdge := loses && !losesABackup(t, policy, nights, days+1); !onTheEdge {
				assert.Equal(t, loses, got.Level == report.LevelDanger, "%+v, %d days, %d nights: %s", policy, days, nights, got.Evidence)
				assert.True(t, byCount || got.Certain == loses)
			}
			_, err := b.retain(dumps, policy)
			assert.Equal(t, got.Certain, err != nil, "retain fails only where that is certain: %v", err)
		})
	}
}
