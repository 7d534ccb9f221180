package retention_test

import (
	"fmt"
	"io/fs"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for machines without zone files

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs/retention"
)

type periods = retention.Periods

// taken is an inventory of complete backups, each named by its UTC time.
func taken(t *testing.T, times string) retention.Inventory {
	var inv retention.Inventory
	for _, name := range strings.Fields(times) {
		at, err := time.Parse("2006-01-02T15:04", name)
		require.NoError(t, err)
		inv.Backups = append(inv.Backups, retention.Backup{Name: name, Time: at, State: retention.Complete})
	}
	return inv
}

func TestEachRuleKeepsWhatItSays(t *testing.T) {
	inv := taken(t, `2024-12-29T10:00 2024-12-30T10:00 2025-01-05T10:00 2026-02-01T10:00 2026-03-01T23:59
		2026-03-02T00:00 2026-03-04T10:00 2026-03-04T10:59 2026-03-04T11:00 2026-03-04T11:30`)
	for name, c := range map[string]struct {
		policy retention.Policy
		want   string // a letter for each backup: the start of its reason, or a dot if it goes
	}{
		"last":                  {retention.Policy{Last: 3}, ".......lll"},
		"within, to the moment": {retention.Policy{Within: time.Hour}, ".........w"},
		"hourly":                {retention.Policy{Hourly: periods{Count: 3}}, ".....h.h.h"},
		"hourly, oldest":        {retention.Policy{Hourly: periods{Count: 2, Oldest: true}}, "......h.hn"},
		"daily, within":         {retention.Policy{Daily: periods{Within: 3 * day}}, "....dd...d"},
		"count and within":      {retention.Policy{Daily: periods{Count: 1, Within: 60*time.Hour + 1}}, ".....d...d"},
		"weekly, over new year": {retention.Policy{Weekly: periods{Count: math.MaxInt}}, "w.www....w"},
		"monthly":               {retention.Policy{Monthly: periods{Count: 4}}, ".mmm.....m"},
		"yearly, oldest":        {retention.Policy{Yearly: periods{Count: 9, Oldest: true}}, "y.yy.....n"},
		"rules add up":          {retention.Policy{Last: 2, Daily: periods{Count: 2}, Yearly: periods{Count: 2}}, "..y..d..ll"},
	} {
		plan, err := c.policy.Plan(inv, now)
		require.NoError(t, err)
		got := ""
		for _, d := range plan.Decisions {
			if d.Remove {
				got += "."
			} else {
				got += string(d.Reason[:1])
			}
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestPeriodsFollowTheGivenZoneThroughAChangeOfClocks(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	// The 26th has 25 hours there, and 02:30 comes at both 00:30 and 01:30 UTC.
	inv := taken(t, "2025-10-25T21:30 2025-10-25T22:30 2025-10-26T00:30 2025-10-26T01:30 2025-10-26T22:30 2025-10-26T23:30")
	for want, policy := range map[string]retention.Policy{
		"2025-10-25T22:30 2025-10-26T23:30":                                   {Daily: periods{Count: 9}},
		"2025-10-25T21:30 2025-10-26T22:30 2025-10-26T23:30":                  {Daily: periods{Count: 9}, Location: berlin},
		"2025-10-26T00:30 2025-10-26T01:30 2025-10-26T22:30 2025-10-26T23:30": {Hourly: periods{Count: 4}, Location: berlin},
	} {
		plan, err := policy.Plan(inv, now.In(berlin))
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(want), kept(plan))
	}
}

func TestABackupOfUnknownAgeStays(t *testing.T) {
	inv := taken(t, "2025-01-01T00:00 2025-01-02T00:00 2025-01-03T00:00")
	inv.Backups[0].Time = time.Time{}
	inv.Backups[1].State = retention.Deleted
	plan, err := retention.Policy{Last: 1, Grace: time.Second}.Plan(inv, now)
	require.NoError(t, err)
	for _, d := range plan.Decisions[:2] {
		assert.False(t, d.Remove)
		assert.Equal(t, retention.KeepUnknownAge, d.Reason)
	}
}

func TestABadPolicyIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct {
		cause  string
		policy retention.Policy
	}{
		{"empty", retention.Policy{Grace: day, Daily: periods{Oldest: true}}},
		{`"last" rule is negative`, retention.Policy{Last: -1}},
		{`"weekly" rule is negative`, retention.Policy{Last: 1, Weekly: periods{Within: -1}}},
		{"grace period", retention.Policy{Last: 1, Grace: -1}},
		{"cap on removals", retention.Policy{Last: 1, MaxRemove: -1}},
		{"between 0 and 1", retention.Policy{Last: 1, MaxShare: 50}},
		{"between 0 and 1", retention.Policy{Last: 1, MaxShare: math.NaN()}},
	} {
		_, err := c.policy.Plan(taken(t, "2025-01-01T00:00"), now)
		assert.ErrorIs(t, err, fs.ErrInvalid)
		assert.ErrorContains(t, err, c.cause)
	}
	_, err := keepOne.Plan(taken(t, "2025-01-01T00:00"), time.Time{})
	assert.ErrorIs(t, err, fs.ErrInvalid)
}

func TestThePresetReadsItsTwoVariables(t *testing.T) {
	env := func(hourly, daily string) func(string) string {
		return func(name string) string {
			return map[string]string{"ETCD_MANAGER_HOURLY_BACKUPS_RETENTION": hourly, "ETCD_MANAGER_DAILY_BACKUPS_RETENTION": daily}[name]
		}
	}
	for want, getenv := range map[string]func(string) string{
		"168h0m0s 17520h0m0s": nil, "168h0m0s 2160h0m0s": env(" \n", "90d\n"), "0s 8760h0m0s": env("0", "1y"),
	} {
		policy, err := retention.EtcdManagerPolicy(getenv)
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(policy.Hourly.Within, policy.Daily.Within))
	}
	_, err := retention.EtcdManagerPolicy(env("", "90"))
	assert.ErrorContains(t, err, `ETCD_MANAGER_DAILY_BACKUPS_RETENTION: "90" is not a duration`)
}
