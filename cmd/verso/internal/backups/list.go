package backups

import (
	"context"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
)

var listCommand = cli.Command{
	Use:   "list (URL LAYOUT | --config FILE)",
	Short: "List backups, with their times, sizes, states and locks",
	Long: `List the backups below the URL, each series from oldest to newest. It reads none
of them, and needs no policy.`,
	Example: `  verso backup list s3://bucket/backups/etcd/main --layout etcd-manager
  verso backup list --config fleet.yaml`,
	SuggestFor: []string{"ls", "snapshots"},
	New:        func() cli.Work { return new(list) },
	Details:    func() result.Details { return new(rows) },
}

type list struct{ survey }

func (w *list) Run(ctx context.Context, e *cli.Env) error { return w.run(ctx, e, new(rows), w.find) }

func (w *list) find(ctx context.Context, e *cli.Env, t fleet.Target) (*rows, error) {
	listed, err := backup.List(ctx, t.WithHistory().Path, t.Rules.Layout, w.pace.Options()...)
	found := new(rows)
	for _, b := range listed {
		r := newRow(t.Target, b.Backup)
		r.Lock = b.Lock
		r.LockUnknown = b.LockUnknown
		r.remark = string(b.State)
		if b.Empty {
			r.remark += ", empty"
		}
		switch {
		case b.LockUnknown:
			r.remark += "; its lock may not be read"
		case b.Lock != vfs.Lock{}:
			r.remark += "; " + e.Out.Lock(b.Lock, e.Start)
		}
		found.rows = append(found.rows, r)
	}
	return found, err
}
