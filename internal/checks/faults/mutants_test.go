package faults

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/mutant"
)

// caughtMutant is a fault put into the library, and what the schedules must say about it, by backend.
type caughtMutant struct {
	name, file, old, new string
	caught               map[string]string
}

func on(finding string, backends ...string) map[string]string {
	caught := map[string]string{}
	for _, backend := range backends {
		caught[backend] = finding
	}
	return caught
}

const sweepDir, historyDir = "vfs/internal/sweep/", "vfs/internal/history/"

var mutants = []caughtMutant{
	{
		name: "delete order", file: sweepDir + "file.go", old: "case e.head:", new: "case e.head && !ON:",
		caught: map[string]string{
			"memfs": "the past came back", "s3": "the past came back",
			"gcs": "the current entry did not go last", "azure": "the current entry did not go last",
		},
	},
	{
		name: "strict order in trees", file: sweepDir + "policy.go", old: "p.OneFile &&", new: "(p.OneFile || ON) &&",
		caught: on("the current entry did not go last", "memfs", "s3"),
	},
	{
		name: "markers above a refusal", file: sweepDir + "file.go", old: "f.hold(e.position, outcome)", new: "if ON && err != nil { f.hold(0, outcome); return }; OLD",
		caught: on("a view of the past", "memfs", "s3"),
	},
	{
		name: "a period's oldest version", file: sweepDir + "thin.go", old: "w.Settle()", new: "if !ON { OLD }",
		caught: on("data was lost", backends...),
	},
	{
		name: "new read before a retry", file: sweepDir + "send.go", old: "\tif guarded {", new: "\tif guarded && !(ON && batch[0].tries != nil) {",
		caught: on("data was lost", "s3"),
	},
	{
		name: "no wait after the read", file: sweepDir + "send.go", old: "sent, err = l.attempt(", new: "if ON { _ = retry.Wait(ctx, 1) }; OLD",
		caught: on("data was lost", "s3"),
	},
	{
		name: "order of a listing", file: historyDir + "scan_order.go", old: "if inOrder(entries, 0) {", new: "if ON || inOrder(entries, 0) {",
		caught: on("a false listing", "s3"),
	},
	{
		name: "one file's exact key", file: historyDir + "scan.go", old: "Prefix: key, Exact: true,", new: "Prefix: key, Exact: !ON,",
		caught: on("data was lost", backends...),
	},
	{
		name: "a tree's final slash", file: sweepDir + "sweep.go", old: "Prefix: s.Prefix, Versions", new: "Prefix: map[bool]string{false: s.Prefix, true: s.Key}[ON], Versions",
		caught: on("data was lost", backends...),
	},
	{
		name: "per-entry errors", file: sweepDir + "send.go", old: "refusals[i] = l.Deleter.Explain(", new: "if ON { refusals[i] = nil; return nil }; OLD",
		caught: on("the report counts {", backends...),
	},
	{
		name: "errors inside S3's 200", file: "s3fs/batch.go", old: "t.failed()", new: "if ON { t.deleted(); break }; OLD",
		caught: on("the report counts {", "s3"),
	},
	{
		name: "errors inside GCS's batch", file: "gcsfs/batch.go", old: "case result.Err != nil:", new: "case result.Err != nil, ON:",
		caught: on("the report counts {", "gcs"),
	},
	{
		name: "goroutine left running", file: sweepDir + "send.go", old: "defer cancel()", new: "OLD; if ON { go time.Sleep(time.Hour) }",
		caught: on("a goroutine outlived the call", "memfs"),
	},
}

func edits() (all []mutant.Edit) {
	for _, m := range mutants {
		all = append(all, mutant.Edit{Name: m.name, File: m.file, Old: m.old, New: m.new})
	}
	return all
}

func TestMutantsStillApply(t *testing.T) { mutant.Check(t, edits()) }

func TestSchedulesCatchEachMutant(t *testing.T) {
	program := mutant.Build(t, edits())
	for _, m := range mutants {
		for backend, finding := range m.caught {
			t.Run(m.name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				// It stops at the first schedule with the finding.
				out := program.Fail(t, m.name, "-test.run", "^TestSchedulesKeepThePromises$/"+backend, "-schedules", "5000", "-finding", finding)
				seed := regexp.MustCompile(`seed \d+: ` + regexp.QuoteMeta(finding)).Find(out)
				require.NotNil(t, seed, "no schedule found that %s:\n%.4000s", finding, out)
				t.Logf("%s", seed)
			})
		}
	}
}
