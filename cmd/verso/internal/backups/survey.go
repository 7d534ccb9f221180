package backups

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
	"github.com/versofs/versofs/vfs/retention"
)

// survey is what list and verify share: a row for each backup, of one target or of many.
type survey struct {
	rules rules.Rules
	many  fleet.Flags
	pace  cli.Pace

	fleet *fleet.Fleet
}

func (s *survey) Flags(f *cli.Flags) {
	s.rules.AddLayout(f)
	s.many.Add(f)
	s.pace.Add(f)
}

func (s *survey) Check(ctx context.Context, e *cli.Env) (err error) {
	s.fleet, err = s.many.Check(ctx, e, &s.rules, func(t *fleet.Target) error { return t.Rules.CheckLayout(e) })
	return err
}

// finder returns a target's rows, and may do so beside an error.
type finder func(context.Context, *cli.Env, fleet.Target) (*rows, error)

func (s *survey) run(ctx context.Context, e *cli.Env, total *rows, find finder) error {
	do := func(ctx context.Context, e *cli.Env, t fleet.Target) error {
		found, err := find(ctx, e, t)
		e.Result.Details = found
		if err == nil && len(found.rows) == 0 {
			return checkNone(ctx, e, t)
		}
		return explain(t.Rules, t.Target, err)
	}
	e.Out.BeginEntries()
	if !s.fleet.IsMany {
		defer watch(e)()
		return do(ctx, e, s.fleet.Targets[0])
	}
	return s.fleet.Run(ctx, e, fleet.Task{Pace: s.pace, Total: total, Do: do, Streams: true, Ended: func(t fleet.Target, r *result.Result) {
		if found, ok := r.Details.(*rows); ok && len(found.rows) > 0 {
			e.Out.Printf("%s", t.URL)
			found.Print(e.Out, r)
			found.rows = nil
		}
	}})
}

func watch(e *cli.Env) (stop func()) {
	return e.Out.Watch(false, func(elapsed time.Duration) string { return "at work for " + elapsed.Round(time.Second).String() })
}

// checkNone is for a target without backups. A new cluster's has its control files.
func checkNone(ctx context.Context, e *cli.Env, t fleet.Target) error {
	if control := t.Rules.Layout.ControlFolder; control != "" {
		if files, err := t.Join(control).ReadDir(ctx); err != nil || len(files) > 0 {
			return err
		}
	}
	return t.Rules.CheckEmpty(ctx, e, t.Target)
}

// explain words a layout that does not fit what is stored.
func explain(r *rules.Rules, t cli.Target, err error) error {
	switch {
	case errors.Is(err, retention.ErrNoBackups):
		return r.WhyNoBackups(t, err)
	case errors.Is(err, backup.ErrNone):
		return cli.Failure(result.KindNotFound, err, "verso backup list shows what there is")
	}
	return err
}

// row is a backup in the JSON.
type row struct {
	result.Entry
	Group       string          `json:"group,omitempty"`
	State       retention.State `json:"state"`
	Lock        vfs.Lock        `json:"lock,omitzero"`
	LockUnknown bool            `json:"lockUnknown,omitempty"`
	Verdict     *vfs.Verdict    `json:"verdict,omitempty"`

	// remark is its last column.
	remark string
}

func newRow(t cli.Target, b retention.Backup) row {
	size := b.Size - b.OldSize
	return row{
		Entry: result.Entry{URL: t.ChildURL(b.Name), Name: b.Name, Type: "backup", Size: &size, ModTime: b.Time.UTC()},
		Group: b.Group, State: b.State, Verdict: b.Verdict,
	}
}

// rows is the details of one target, or of a fleet.
type rows struct {
	Entries []row `json:"entries,omitempty"`
	// Checked is nil unless the backups were read.
	Checked *checked `json:"checked,omitempty"`

	rows []row
}

// checked counts backups by their verdicts.
type checked struct {
	Good      int64 `json:"good"`
	Damaged   int64 `json:"damaged"`
	Unchecked int64 `json:"unchecked"`
	Unread    int64 `json:"unread"`
}

func (d *rows) Add(part *result.Result) {
	if other, ok := part.Details.(*rows); ok && d.Checked != nil && other.Checked != nil {
		d.Checked.Good += other.Checked.Good
		d.Checked.Damaged += other.Checked.Damaged
		d.Checked.Unchecked += other.Checked.Unchecked
		d.Checked.Unread += other.Checked.Unread
	}
}

func (d *rows) Samples(bool) []metrics.Sample {
	c := d.Checked
	if c == nil {
		return nil
	}
	samples := []metrics.Sample{metrics.NewSample("good_backups", "Backups that the last verify has read, and found good.", c.Good)}
	// A run that could not read a backup cannot end the alert for it.
	if c.Damaged > 0 || c.Unread == 0 {
		samples = append(samples, metrics.Damaged(c.Damaged))
	}
	return samples
}

func (d *rows) Print(p *ui.Printer, r *result.Result) {
	var table [][]string
	for _, b := range d.rows {
		p.Entry(b)
		cells := []string{p.Stamp(b.ModTime), ui.Size(*b.Size), ui.Printable(b.Name), b.remark}
		table = append(table, cells)
	}
	p.Table(slices.Values(table))
	if r.TargetCounts != nil {
		fleet.PrintErrors(p, r)
		fleet.PrintCounts(p, r)
	}
	if c := d.Checked; c != nil && *c != (checked{}) {
		p.Printf("%s good, %s damaged, %s unchecked, %s not read.", ui.Number(c.Good), ui.Number(c.Damaged), ui.Number(c.Unchecked), ui.Number(c.Unread))
	}
}
