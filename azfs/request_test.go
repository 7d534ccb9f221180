package azfs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
)

func TestAReportCountsWhatTheServerReceived(t *testing.T) {
	for name, run := range map[string]func(*fake) (vfs.Report, error){
		"purge": func(f *fake) (vfs.Report, error) { return f.purgeTree("d", vfs.WithBypassGovernance()) },
		"one at a time": func(f *fake) (vfs.Report, error) {
			return f.purgeTree("d", vfs.WithBypassGovernance(), vfs.WithConcurrency(1))
		},
		"undelete": func(f *fake) (vfs.Report, error) {
			f.SetCopyPolls(3)
			return vfs.UndeleteTree(f.ctx, f.versioned.Join("d"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onLockingFake(t, func(f *fake, until time.Time) {
				f.given("d/a", "v2", "v1")
				f.given("d/deleted", removed, "v1")
				f.legacy("d/old", "v1")
				f.NoError(f.versioned.Join("d/locked").WriteFile(f.ctx, strings.NewReader("v1"), vfs.WithRetention(vfs.Governance, until)))
				f.refuse(2, serverBusy, needs(aztest.List))
				f.requests = nil
				report, err := run(f)
				f.NoError(err)
				f.Len(f.requests, int(report.Requests))
			})
		})
	}
}

func TestTheRateCapCoversBothStepsOfADelete(t *testing.T) {
	onFake(t, func(f *fake) {
		for i := range 3 {
			f.legacy(fmt.Sprint("d/", i), "v1")
		}
		start := time.Now()
		f.NoError(errOf(f.purgeTree("d", vfs.WithRequestRate(1))))
		f.GreaterOrEqual(time.Since(start), time.Duration(len(f.requests)-1)*time.Second)
		f.holds()
	})
}
