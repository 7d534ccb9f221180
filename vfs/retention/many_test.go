package retention_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
	"github.com/versofs/versofs/vfs/retention"
)

var byYear = retention.Layout{Pattern: `(?P<time>\d+)`, TimeFormat: "2006"}

// This thins the backups of every cluster, with one cap on the requests of all.
func ExampleRunAll() {
	ctx := context.Background()
	root := exampleFolder(ctx, "dev/2001", "dev/2002", "dev/2003", "prod/2001", "prod/2002")

	targets := []retention.Target{{
		Root:      root.Join("*"),
		IsPattern: true,
		Layout:    retention.Layout{Pattern: `(?P<time>\d+)`, TimeFormat: "2006"},
		Policy:    retention.Policy{Last: 1},
	}}
	var total retention.Counts
	err := retention.RunAll(ctx, targets, func(r retention.TargetResult) {
		for backup, fate := range r.All() {
			fmt.Println(r.Root.Base(), backup.Name, fate.Status)
		}
		total.Add(r.Counts())
	}, vfs.WithRequestRate(1000))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(total.Removed, "of", total.Total(), "removed")
	// Output:
	// dev 2001 removed
	// dev 2002 removed
	// dev 2003 kept
	// prod 2001 removed
	// prod 2002 kept
	// 3 of 5 removed
}

// twoClusters has the backups 2001 and 2002 in the folders a and b.
func twoClusters(t *testing.T) *memfs.Path {
	bucket := memfs.New("bucket", memfs.WithVersions())
	for _, key := range []string{"s/a/2001", "s/a/2002", "s/b/2001", "s/b/2002"} {
		require.NoError(t, bucket.Join(key).WriteFile(t.Context(), strings.NewReader("v")))
	}
	return bucket
}

func keepingOne(bucket vfs.Path, folders ...string) (targets []retention.Target) {
	for _, folder := range folders {
		targets = append(targets, retention.Target{
			Root: bucket.Join(folder), IsPattern: strings.Contains(folder, "*"), Layout: byYear, Policy: retention.Policy{Last: 1},
		})
	}
	return targets
}

func TestTargetsThatOverlapLoseNothing(t *testing.T) {
	bucket := twoClusters(t)
	for _, folders := range [][]string{{"s/b", "s/a", "s/a"}, {"s/b", "s/a", "s/a/deep"}, {"t", "s/*", "s/b/deep"}} {
		var overlap *retention.OverlapError
		require.ErrorAs(t, retention.RunAll(t.Context(), keepingOne(bucket, folders...), nil), &overlap)
		assert.Equal(t, []int{1, 2}, []int{overlap.First, overlap.Second})
	}
	assert.Len(t, bucket.Dump(), 4)
	require.NoError(t, retention.RunAll(t.Context(), keepingOne(bucket, "s/a", "s/b", "s/ab"), nil))
	assert.Len(t, bucket.Dump(), 2)
}

func TestASpecificTargetTakesItsFolderFromAPattern(t *testing.T) {
	bucket := twoClusters(t)
	require.ErrorIs(t, retention.RunAll(t.Context(), keepingOne(bucket, "s/*", "s/typo"), nil), retention.ErrNoBackups)
	assert.Len(t, bucket.Dump(), 4)

	targets := keepingOne(bucket, "s/*", "s/b")
	targets[1].Policy.Last = 2
	require.NoError(t, retention.RunAll(t.Context(), targets, nil))
	assert.Len(t, bucket.Dump(), 3)
	_, err := bucket.Join("s/b/2001").Stat(t.Context())
	assert.NoError(t, err)
}

func TestManyTargetsAreLockedOnlyIfNoneIsBroken(t *testing.T) {
	bucket := twoClusters(t)
	require.NoError(t, vfs.SetLegalHold(t.Context(), bucket.Join("s/a/2001"), "", true))
	broken := keepingOne(bucket, "s/a", "s/b", "s/c", "typo/*")
	require.NoError(t, bucket.Join("s/c/other").WriteFile(t.Context(), strings.NewReader("x")))
	var failed []string
	err := retention.RunAll(t.Context(), broken, func(r retention.TargetResult) {
		if r.Err != nil {
			failed = append(failed, r.Root.Base())
		}
	})
	assert.Equal(t, []string{"*", "a", "c"}, failed)
	assert.ErrorIs(t, err, retention.ErrNoBackups)
	assert.Len(t, bucket.Dump(), 4)

	assert.NotErrorIs(t, retention.RunAll(t.Context(), broken[:3], nil), vfs.ErrLocked)
	assert.ErrorIs(t, retention.RunAll(t.Context(), broken[:2], nil), vfs.ErrLocked)
}

func TestAPlanOfAnotherEndpointIsNotApplied(t *testing.T) {
	bucket := twoClusters(t)
	var plans []retention.Planned
	require.NoError(t, retention.RunAll(t.Context(), keepingOne(bucket, "s/*"), func(r retention.TargetResult) {
		plans = append(plans, retention.Planned{Root: r.Root, Plan: r.Plan})
	}, vfs.WithDryRun()))
	require.Equal(t, vfs.DefaultEndpoint, plans[1].Plan.Endpoint)

	plans[1].Plan.Endpoint = "minio.example:9000"
	_, alone := retention.Apply(t.Context(), plans[1].Root, plans[1].Plan)
	for _, err := range []error{alone, retention.ApplyAll(t.Context(), plans, nil)} {
		var refusal *vfs.Refusal
		require.True(t, errors.As(err, &refusal), err)
		assert.Equal(t, report.GuardEndpoint, refusal.Guard)
		assert.ErrorIs(t, err, fs.ErrInvalid)
	}
	assert.Len(t, bucket.Dump(), 4)

	plans[1].Plan.Endpoint = ""
	require.NoError(t, retention.ApplyAll(t.Context(), plans, nil))
	assert.Len(t, bucket.Dump(), 2)
}

func TestOneInvalidPolicyStopsAllTargetsBeforehand(t *testing.T) {
	bucket := twoClusters(t)
	targets := keepingOne(bucket, "s/a", "s/b")
	targets[1].Policy = retention.Policy{}
	require.ErrorIs(t, retention.RunAll(t.Context(), targets, nil), fs.ErrInvalid)
	assert.Len(t, bucket.Dump(), 4)
}
