package audits

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// savedPlan has been through JSON.
func savedPlan(t *testing.T, root vfs.Path, layout retention.Layout, policy retention.Policy, opts ...vfs.SweepOption) (plan retention.Plan) {
	res, err := retention.Run(t.Context(), root, layout, policy, append(opts, vfs.WithDryRun())...)
	require.NoError(t, err)
	text, err := json.Marshal(res.Plan)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &plan))
	return plan
}

func TestApplyFailsUnderTheRulesThatRunDoes(t *testing.T) {
	for name, c := range map[string]struct {
		policy retention.Policy
		days   int32
		fails  bool
	}{
		"short rule":   {retention.Policy{Within: 5 * day}, 3, true},
		"long rule":    {retention.Policy{Within: 5 * day}, 5, false},
		"by period":    {retention.Policy{Daily: retention.Periods{Count: 5}}, 3, true},
		"with its pin": {retention.Policy{Within: 5 * day, Pins: []string{"2026-03-09T03.sql"}}, 50, true},
	} {
		t.Run(name, func(t *testing.T) {
			onBothClouds(t, func(b *bucket) {
				b.nightly(6)
				plan := savedPlan(b.T, b.Root.Join("db"), dumps, c.policy, vfs.WithNow(now))
				b.expireAfter("db/", c.days)
				_, err := retention.Apply(b.Context(), b.Root.Join("db"), plan, vfs.WithNow(now))
				if c.fails {
					assert.ErrorIs(b, err, retention.ErrExpiring)
				} else {
					assert.NoError(b, err)
				}
				assert.Len(b, b.Dump(), 5)
			})
		})
	}
}

func TestAPlanWithoutRulesStillGuardsControlFiles(t *testing.T) {
	b := onS3(t)
	b.etcd(3)
	opts := []vfs.SweepOption{vfs.WithNow(now), vfs.WithVerify(vfs.VerifyNone)}
	plan := savedPlan(t, b.Root.Join("db"), retention.EtcdManagerLayout(), aMonth, opts...)
	plan.Rules = retention.Rules{}
	b.expireAfter("db/control/", 100)
	_, err := retention.Apply(t.Context(), b.Root.Join("db"), plan, opts...)
	assert.ErrorIs(t, err, retention.ErrExpiring)
}

func TestKeepingTheLastFailsOnlyUnderARuleThatIsFarTooShort(t *testing.T) {
	b := onS3(t)
	b.nightly(7)
	b.expireAfter("db/", 7)
	res, err := b.retain(dumps, retention.Policy{Last: 30})
	require.ErrorIs(t, err, retention.ErrExpiring)
	assert.Contains(t, res.Findings[0].Evidence, "twice the present pace")
	for last, findings := range map[int]int{7: 0, 9: 1} {
		res, err = b.retain(dumps, retention.Policy{Last: last})
		require.NoError(t, err, last)
		assert.Len(t, res.Findings, findings, last)
	}

	b.dump(2 * time.Hour)
	b.dump(time.Hour)
	_, err = b.retain(dumps, retention.Policy{Last: 30})
	assert.NoError(t, err, "the job has become hourly")
}

func TestOnMinIOApplyAndKeepingTheLastFailUnderAShortRule(t *testing.T) {
	server := realserver.MinIO(t)
	bucket := stores.OnRealS3(t, server, "bucket", false)
	for i := range 3 {
		bucket.Seed("db/" + dumpAt(time.Now().UTC().Add(-time.Duration(i)*day)) + "=dump")
	}
	root := bucket.Root.Join("db")
	plan := savedPlan(t, root, dumps, retention.Policy{Last: 30})
	putRules(t, s3client.New(server), expire("db/", 60))
	_, err := retention.Apply(t.Context(), root, plan)
	require.NoError(t, err)
	putRules(t, s3client.New(server), expire("db/", 3))
	_, err = retention.Apply(t.Context(), root, plan)
	require.ErrorIs(t, err, retention.ErrExpiring)
}
