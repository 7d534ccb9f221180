package backups

import (
	"context"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
)

var verifyCommand = cli.Command{
	Use:   "verify (URL LAYOUT | --config FILE) [--all]",
	Short: "Read backups, and fail if one is damaged",
	Long: `Read the newest complete backup of each series to its end, and check it. The run
fails if one is damaged or empty, or cannot be read. A backup of no known format
is unchecked, which is no failure; --verify-command can judge it.`,
	Example: `  verso backup verify s3://bucket/backups/etcd/main --layout etcd-manager --all
  verso backup verify s3://bucket/dumps --name 'shop-%F.dump' --verify-command './restore-test.sh {}'
  verso backup verify --config fleet.yaml --push-gateway http://gateway:9091`,
	SuggestFor: []string{"check"},
	New:        func() cli.Work { return new(verify) },
	Details:    func() result.Details { return new(rows) },
}

type verify struct {
	survey
	checks sweep.Checks
	all    bool
}

func (w *verify) Flags(f *cli.Flags) {
	w.survey.Flags(f)
	f.Bool(&w.all, "all", "check every complete backup")
	w.checks.AddVerifyCommand(f)
	f.Metrics()
}

func (w *verify) Label(e *cli.Env, run *metrics.Run) { w.many.Label(e, run) }

func (w *verify) Run(ctx context.Context, e *cli.Env) error {
	return w.run(ctx, e, &rows{Checked: new(checked)}, w.find)
}

func (w *verify) find(ctx context.Context, e *cli.Env, t fleet.Target) (*rows, error) {
	opts := append(w.pace.Options(), w.checks.CheckOptions()...)
	verified, err := backup.Verify(ctx, t.WithHistory().Path, t.Rules.Layout, append(opts, sweep.If(w.all, vfs.WithVerify(vfs.VerifyAll)))...)
	sweep.SetReport(e, verified.Report)
	found := new(rows)
	if len(verified.Backups) > 0 {
		found.Checked = new(checked)
	}
	for _, b := range verified.Backups {
		r := newRow(t.Target, b)
		r.remark = found.Checked.count(b.Verdict)
		found.rows = append(found.rows, r)
	}
	return found, err
}

// count returns the words for a verdict, which is nil if the backup could not be read.
func (c *checked) count(v *vfs.Verdict) string {
	if v == nil {
		c.Unread++
		return "not read"
	}
	switch v.Health {
	case vfs.Good:
		c.Good++
	case vfs.Damaged:
		c.Damaged++
	case vfs.Unchecked:
		c.Unchecked++
	}
	return describe(*v)
}
