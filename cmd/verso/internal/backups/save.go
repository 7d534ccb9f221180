package backups

import (
	"context"
	"errors"
	"regexp"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/cmd/verso/internal/writing"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
	"github.com/versofs/versofs/vfs/retention"
)

var saveCommand = cli.Command{
	Use:   "save URL LAYOUT (FILE | -- COMMAND...)",
	Short: "Store a backup, if it is whole",
	Long: `Store a file, or what a command prints, as a new backup below the URL. It is
named by the store's time. Nothing is stored if the command fails, or if the
data is empty or damaged. Nothing is overwritten.

{} in the command stands for a private temporary file, which is stored in place
of what it prints. The command runs without a shell. For a pipeline, give
bash -o pipefail -c '...', so that a failure of any part counts.

The layout must yield a whole name: --name without a *, or --layout
etcd-manager, vault or consul. For etcd-manager a raw snapshot is compressed.

` + writing.Help,
	Example: `  verso backup save s3://bucket/etcd --name 'snap-%Y%m%dT%H%M%SZ.db' -- etcdctl snapshot save {}
  verso backup save s3://bucket/dumps --name 'shop-%F.sql.gz' -- pg_dump --compress=6 shop
  verso backup save s3://bucket/backups/etcd/main --layout etcd-manager --etcd-version 3.5.21 snap.db`,
	SuggestFor: []string{"put", "create", "upload"},
	New:        func() cli.Work { return new(save) },
	Details:    func() result.Details { return new(saved) },
}

var fileEnding = regexp.MustCompile(`(\.[[:alnum:]]+)+$`)

type save struct {
	writes  writing.Flags
	rules   rules.Rules
	checks  sweep.Checks
	pace    cli.Pace
	options backup.SaveOptions

	to   cli.Target
	from source
}

func (w *save) Flags(f *cli.Flags) {
	w.rules.AddLayout(f)
	w.pace.AddBandwidth(f)
	f.Var(cli.Text(&w.options.EtcdVersion), "etcd-version", "for etcd-manager: the `VERSION` of the etcd that takes the snapshot")
	w.checks.AddVerifyCommand(f)
	w.writes.Add(f)
	f.Metrics()
}

// Label keeps the command, which may hold a password, out of the metrics.
func (w *save) Label(_ *cli.Env, run *metrics.Run) { run.Target = w.to.URL }

func (w *save) Check(ctx context.Context, e *cli.Env) (err error) {
	if w.from, err = sourceOf(e.Flags); err != nil {
		return err
	}
	if w.to, err = e.Open(ctx, e.Flags.Args[0]); err != nil {
		return err
	}
	e.Result.URL = w.to.URL
	if err := w.to.CheckElements(); err != nil {
		return err
	}
	e.NoteIfLocal(w.to)
	if err := w.rules.CheckLayout(e); err != nil {
		return err
	}
	w.options.Layout = w.rules.Layout
	w.from.ending = fileEnding.FindString(w.options.Layout.Name)
	switch err := w.options.Validate(); {
	case w.options.Layout.Name == "":
		return result.Usagef("this layout does not say what a new backup is called; give --name with its whole name, as in 'snap-%%Y%%m%%dT%%H%%M%%SZ.db'")
	case err != nil && (w.options.EtcdVersion != "" || w.options.Layout.ControlFolder != ""):
		return result.Usagef("%v; check --etcd-version", err)
	case err != nil:
		return result.Usagef("%v", err)
	}
	w.options.Write, err = w.writes.Options(ctx, e, w.to)
	return err
}

func (w *save) Run(ctx context.Context, e *cli.Env) error {
	data, err := w.from.open(ctx, e)
	if err != nil {
		return err
	}
	defer data.Close()
	ctx, budget, err := e.ShareBudget(ctx, w.pace)
	if err != nil {
		return err
	}
	defer e.WatchTransfer(budget, 0)()
	done, err := backup.Save(ctx, w.to.Path, data, w.options, w.checks.CheckOptions()...)
	switch {
	case err != nil && ctx.Err() != nil:
		return err
	case errors.Is(err, vfs.ErrConflict):
		return cli.Failure(result.KindConflict, err, "for several backups in that span, put more of the time in --name")
	case errors.Is(err, vfs.ErrDamaged):
		return cli.Failure(result.KindDamaged, err, "nothing was stored")
	case err != nil:
		return err
	}
	e.Result.Details = &saved{Entries: []row{{
		Entry: result.Entry{URL: w.to.ChildURL(done.Name), Name: done.Name, Type: "backup", Size: &done.Size, ModTime: done.Time},
		State: retention.Complete, Verdict: &done.Verdict,
	}}}
	return nil
}

type saved struct {
	// Entries has the one backup.
	Entries []row `json:"entries"`
}

func (d *saved) Print(p *ui.Printer, _ *result.Result) {
	b := d.Entries[0]
	p.Printf("Saved %s, %s. It is %s.", b.URL, ui.Size(*b.Size), describe(*b.Verdict))
}
