package history

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/activity"
)

// Log is verso log.
var Log = cli.Command{
	Use:   "log URL [--since TIME] [--until TIME] [--step D]",
	Short: "Show when files were changed, and find bursts of damage",
	Long: `Count the new, overwritten and deleted files below the URL, for each span of
time. Point out the bursts, in which many files were overwritten or deleted far
faster than usual, and print the command that would undo each. Undo the newest
first. It lists the history once, and changes nothing.

` + cli.TimeHelp,
	Example: `  verso log s3://bucket/docs
  verso log s3://bucket/docs --since 1d --step 1h`,
	SuggestFor: []string{"timeline", "activity"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(logWork) },
	Details:    func() result.Details { return new(logged) },
}

type logWork struct {
	shared       sweep.Flags
	since, until cli.Moment
	step         time.Duration

	target cli.Target
}

func (w *logWork) Flags(f *cli.Flags) {
	f.Moment(&w.since, "since", "start at `TIME`")
	f.Moment(&w.until, "until", "end at `TIME`")
	f.Var(cli.Duration(&w.step), "step", "each line is for `D`, such as 1h or 1d (default: what gives up to 40 lines)")
	f.Bool(&w.shared.List, "list", "print every burst, also those of a regular job")
	w.shared.AddFilter(f)
	w.shared.Pace.Add(f)
}

func (w *logWork) Check(ctx context.Context, e *cli.Env) error {
	if e.Flags.Given("step") && (w.step < time.Second || w.step%time.Second != 0) {
		return result.Usagef("--step must be a whole number of seconds above zero, such as 10s, 1h or 1d")
	}
	t, err := e.Open(ctx, e.Flags.Args[0])
	if err != nil {
		return err
	}
	w.target = t.WithHistory()
	if err := cmp.Or(w.shared.CheckRelative(t), w.target.NeedHistory()); err != nil {
		return err
	}
	if err := cmp.Or(e.Resolve(ctx, w.target, &w.until), e.Resolve(ctx, w.target, &w.since)); err != nil {
		return err
	}
	if w.until.IsSet() && w.until.Time.Before(w.since.Time) {
		return result.Usagef("--until %s is before --since %s; swap them", e.Out.Stamp(w.until.Time), e.Out.Stamp(w.since.Time))
	}
	return nil
}

func (w *logWork) Run(ctx context.Context, e *cli.Env) error {
	t := w.target
	query := activity.Query{Since: w.since.Time, Until: w.until.Time, Step: w.step, Location: e.Zone}
	progress := sweep.Watch(e, false)
	log, err := activity.Read(ctx, t.Path, query, append(w.shared.Options(e), progress.Option())...)
	progress.Stop()
	if err != nil && !errors.Is(err, vfs.ErrNamesFile) {
		return err
	}
	if err != nil || (result.Seen(progress.Latest()) == 0 && !w.shared.SawFile()) {
		return whyNoLog(ctx, e, t)
	}
	d := &logged{list: w.shared.List, undo: func(b activity.Burst) string { return w.undo(e, b) }}
	d.Log.Log = log
	d.Log.StepSeconds = int64(log.Step / time.Second)
	d.Log.Undo = []string{}
	for _, b := range log.Bursts {
		d.Log.Undo = append(d.Log.Undo, w.undo(e, b))
	}
	e.Result.Details = d
	if w.step > 0 && log.Step != w.step {
		e.Note("longer-step", "the step is %s, because older changes were not kept more finely; a shorter time with --since and --until shows more.",
			timespec.FormatDuration(log.Step))
	}
	if log.Undated > 0 {
		e.Note("undated", "this leaves out %s, for which the store gives no time, or one out of order.", ui.Counted(log.Undated, "change"))
	}
	w.shared.NoteUnmatched(e)
	noteIfUnversioned(ctx, e, t)
	return nil
}

func whyNoLog(ctx context.Context, e *cli.Env, t cli.Target) error {
	if t.Look(ctx).IsFile() {
		return result.NotFoundf("%s is a file; verso versions shows its history", t.URL)
	}
	e.NoteSpelling(t)
	return result.NotFoundf("nothing is stored below %s; check the URL", t.URL)
}

// undo lacks --yes, so a pasted one is a dry run.
func (w *logWork) undo(e *cli.Env, b activity.Burst) string {
	words := []string{"restore", "-r", w.target.URL, "--at", exactly(b.At), "--until", exactly(b.Until)}
	for _, s := range e.Flags.Settings() {
		if s.Name == "include" || s.Name == "exclude" {
			words = append(words, "--"+s.Name, s.Text)
		}
	}
	return e.CommandLine(words...)
}

func exactly(t time.Time) string { return t.Format(time.RFC3339Nano) }
