package backups

import (
	"context"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs/backup"
)

var fetchCommand = cli.Command{
	Use:   "fetch URL DST LAYOUT [--before TIME] [--unpack]",
	Short: "Download the newest backup that is not damaged",
	Long: `Download the newest backup that is neither damaged nor empty. It goes back
through overwritten and deleted versions, and through older backups, and says
what it has passed over.

DST is on this machine. It appears whole or not at all, and only you may read
it. A backup of one file replaces the file DST, or goes into the folder DST. A
backup of several files needs a new or an empty folder.

` + cli.TimeHelp,
	Example: `  verso backup fetch s3://bucket/backups/etcd/main snap.db --layout etcd-manager --unpack
  verso backup fetch s3://bucket/k3s snap.db --layout k3s --series node1 --before 2d`,
	SuggestFor: []string{"get", "restore", "download"},
	Args:       []string{"a URL", "a DST"},
	New:        func() cli.Work { return new(fetch) },
	Details:    func() result.Details { return new(fetched) },
}

type fetch struct {
	rules   rules.Rules
	checks  sweep.Checks
	before  cli.Moment
	pace    cli.Pace
	options backup.FetchOptions

	from cli.Target
}

func (w *fetch) Flags(f *cli.Flags) {
	w.rules.AddLayout(f)
	f.Var(cli.Text(&w.options.Group), "series", "the `NAME` of the series, if there are several")
	f.Moment(&w.before, "before", "leave out the backups that were taken after `TIME`")
	f.Bool(&w.options.Unpack, "unpack", "take off gzip, zstd or zip; an archive of Vault or Consul stays as it is")
	w.checks.AddVerifyCommand(f)
	w.pace.AddBandwidth(f)
}

func (w *fetch) Check(ctx context.Context, e *cli.Env) (err error) {
	if err := w.rules.CheckLayout(e); err != nil {
		return err
	}
	dst := e.Flags.Args[1]
	if _, err := cli.LocalFile(dst); err != nil {
		return result.Usagef("DST is %q; %v", dst, err)
	}
	if w.from, err = e.Open(ctx, e.Flags.Args[0]); err != nil {
		return err
	}
	return e.Resolve(ctx, w.from, &w.before)
}

func (w *fetch) Run(ctx context.Context, e *cli.Env) error {
	w.options.Layout = w.rules.Layout
	w.options.Before = w.before.Time
	ctx, budget, err := e.ShareBudget(ctx, w.pace)
	if err != nil {
		return err
	}
	stop := e.WatchTransfer(budget, 0)
	got, err := backup.Fetch(ctx, w.from.WithHistory().Path, e.Flags.Args[1], w.options, w.checks.CheckOptions()...)
	stop()
	d := &fetched{Passed: got.Passed}
	e.Result.URL = w.from.URL
	e.Result.Details = d
	if several, ok := cli.As[*backup.SeriesError](err); ok {
		return result.Usagef("say which series is wanted: --series takes %s", ui.OneLine(strings.Join(several.Groups, ", ")))
	}
	if err != nil {
		return explain(&w.rules, w.from, err)
	}
	d.Entries = []row{newRow(w.from, got.Backup)}
	d.Path = got.Path
	d.FromHistory = got.FromHistory
	return nil
}

type fetched struct {
	// Entries has the one backup.
	Entries     []row           `json:"entries,omitempty"`
	Path        string          `json:"path,omitempty"`
	FromHistory bool            `json:"fromHistory,omitempty"`
	Passed      []backup.Passed `json:"passed,omitempty"`
}

func (d *fetched) Print(p *ui.Printer, _ *result.Result) {
	for _, passed := range d.Passed {
		name := ui.Printable(passed.Name)
		if passed.VersionID != "" {
			name += ", version " + ui.Printable(passed.VersionID)
		}
		p.Printf("Passed over %s: %s", name, ui.OneLine(passed.Reason))
	}
	if len(d.Entries) == 0 {
		return
	}
	b := d.Entries[0]
	from := ""
	if d.FromHistory {
		from = " from its history"
	}
	p.Printf("Fetched %s%s to %s", ui.Printable(b.Name), from, ui.Printable(d.Path))
	p.Printf("It was taken at %s, and is %s.", p.Stamp(b.ModTime), describe(*b.Verdict))
}
