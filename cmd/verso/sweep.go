package main

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

// sweepFlags is the flags of every command that lists or changes a tree.
type sweepFlags struct {
	filter
	keys       rangeFlags
	yes, list  bool
	allowEmpty bool
	options    vfs.SweepOptions
}

func (f *sweepFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "go ahead, instead of a dry run")
	flags.BoolVar(&f.options.AllowRoot, "allow-root", false, "allow the URL to be a whole bucket")
	flags.BoolVar(&f.list, "list", false, "print every entry, not a summary alone")
	f.addPace(cmd)
	addMetrics(cmd)
}

func (f *sweepFlags) addPace(cmd *cobra.Command) {
	cmd.Flags().Var(countValue(&f.options.Concurrency, 1, 1024), "concurrency", "have at most `N` requests under way at once (default 128)")
	cmd.Flags().Var(parsed("number", &f.options.RequestRate, parseRate), "rate", "send at most `N` requests a second")
}

func (f *sweepFlags) addFilter(cmd *cobra.Command) {
	cmd.Flags().Var(f.exclude.value(), "exclude", "spare what matches `PATTERN`, such as '*.key' or control/ (may be repeated)")
	cmd.Flags().Var(f.include.value(), "include", "spare all but what matches `PATTERN` (may be repeated)")
}

// addAllowEmpty adds the one override for "nothing there is what I expect".
func (f *sweepFlags) addAllowEmpty(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&f.allowEmpty, "allow-empty", false, usage)
}

func (f *sweepFlags) addBypass(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.BypassGovernance, "bypass-governance", false, "override locks in governance mode")
}

func (f *sweepFlags) addManaged(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.AllowManaged, "allow-managed", false, "delete even the old versions that gardener's etcd backups are restored from")
}

func (f *sweepFlags) addLockCheck(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.LockCheck, "check-locks", false, "fail a dry run that may not read locks; --check-locks=false reads none")
}

// check refuses an empty element, a whole bucket that was not asked for, and a folder taken for a file.
func (f *sweepFlags) check(t target, tree bool, folderAdvice string) error {
	switch err := t.checkElements(); {
	case err != nil:
		return err
	case tree && t.isRoot() && !f.options.AllowRoot:
		return usagef("%s is the root of its store; name a folder, or add --allow-root if you mean all of it", t.url)
	case !tree && f.isSet() && !t.folder:
		return usagef("--exclude and --include choose among the files of a tree, not for one file; leave them out, or %s", folderAdvice)
	case !tree && f.keys.part != "":
		return errRangeOfFile(folderAdvice)
	case !tree:
		return t.needFile(folderAdvice)
	}
	return f.checkRelative(t)
}

// begin returns the options that the flags ask for, and shows progress until stop is called.
func (a *app) begin(t target, f *sweepFlags, streams bool) (_ []vfs.SweepOption, stop func()) {
	if a.instead != nil {
		a.instead(checked{flags: f, tree: t})
	}
	a.warnIfLocal(t)
	var latest atomic.Pointer[vfs.Report]
	latest.Store(new(vfs.Report))
	set := f.options
	set.DryRun, set.Filter, set.Progress = !f.yes, f.selects(t), func(r vfs.Report) { latest.Store(&r) }
	set.Logger = a.logger()
	stop = a.watch(streams, func(elapsed time.Duration) string { return describeSweep(*latest.Load(), elapsed) })
	return []vfs.SweepOption{func(o *vfs.SweepOptions) { *o = set }}, stop
}

// limits is an option for the look-ups before and after the work: its pace and its key range.
func (f *sweepFlags) limits(o *vfs.SweepOptions) {
	o.Concurrency = f.options.Concurrency
	o.RequestRate = f.options.RequestRate
	o.KeyRange = f.options.KeyRange
}

// logger is nil without --verbose.
func (a *app) logger() *slog.Logger {
	if !a.verbose {
		return nil
	}
	return slog.New(slog.NewTextHandler(a.console, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

type operation func(context.Context, vfs.Path, ...vfs.SweepOption) (vfs.Report, error)

// with fixes the argument that an operation takes after its path.
func with[T any](op func(context.Context, vfs.Path, T, ...vfs.SweepOption) (vfs.Report, error), arg T) operation {
	return func(ctx context.Context, p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
		return op(ctx, p, arg, opts...)
	}
}

// job is an operation, and how to report on it.
type job struct {
	run  operation
	tree bool
	// deletes says that it removes files or versions.
	deletes bool
	// permanent says that what it removes is gone for good.
	permanent bool
	// fileAdvice is what to do if the URL turns out to be a file, not a tree.
	fileAdvice string
	// needsFiles makes an empty tree an error.
	needsFiles bool
	// thins says that it is not meant to empty the tree. So an empty one is a
	// mistyped name, or a disk that is not mounted.
	thins bool
	// undeletes has each file shown with the time of its deletion.
	undeletes bool
	// uploads says that it works on unfinished uploads, and not on files.
	uploads bool
	// see, if set, is shown every event.
	see func(vfs.Event)
	// warn, if set, adds notes to the report.
	warn func(vfs.Report)
}

// sweep runs a job, as a dry run without --yes, and prints its report.
func (a *app) sweep(ctx context.Context, t target, f *sweepFlags, j job) error {
	if j.permanent {
		f.options.NoLockCheck = a.given("check-locks") && !f.options.LockCheck
		if err := t.refuseHiddenHistory(ctx, f.limits); err != nil {
			return err
		}
	}
	if j.tree && j.deletes {
		if err := f.checkExcludes(ctx, t); err != nil {
			return err
		}
	}
	work, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var files sample
	opts, stop := a.begin(t, f, f.list)
	if f.list {
		a.beginEntries()
	}
	if samples := !f.list && !f.yes && !a.json; f.list || samples || j.see != nil {
		opts = append(opts, vfs.WithEvents(func(e vfs.Event) {
			if j.see != nil {
				j.see(e)
			}
			if samples {
				files.add(e)
			} else if f.list {
				if a.printEvent(t, e, !f.yes, j.undeletes); a.out.err != nil {
					cancel(a.out.err)
				}
			}
		}))
	}
	r, err := j.run(work, t.Path, opts...)
	stop()
	a.setReport(r)
	if a.out.err != nil {
		a.notef("Stopped, with %s.", describeSweep(r, a.now().Sub(a.start)+1))
		return a.out.err
	}
	if isEmpty(r) && err != nil && ctx.Err() == nil {
		if p := a.explain(ctx, err); j.tree && errors.Is(err, errs.ErrNamesFile) {
			return failf(p.kind, "%s; %s", p.text, j.fileAdvice)
		}
		return err
	}
	a.tellHistory(ctx, t)
	emptyTree := j.tree && !j.uploads && err == nil && isEmpty(r) && !f.sawFile && f.treeIsEmpty(ctx, t)
	if emptyTree {
		if err := f.refuseEmptyTree(ctx, t, j); err != nil {
			return err
		}
	}
	if j.thins && !f.allowEmpty && err == nil && !hasFiles(r) && t.lacksFiles(ctx) {
		return failf(kindNotFound, "no file is stored below %s; check the URL, or add --allow-empty if it may be empty", t.url)
	}
	if j.permanent && f.yes && err == nil && entries(r.Removed) > 0 {
		err = t.confirmNoHistory(ctx, f.limits)
	}
	if j.permanent && !f.yes && errors.Is(err, vfs.ErrLocked) {
		err = nil // the report shows the locks, and a dry run is done
	}
	err = a.whyUnread(ctx, t, &f.filter, r.Unreadable, err)
	a.printSample(t, files, r, j)
	changes := entries(r.Removed)+entries(r.Restored) > 0
	if emptyTree && err == nil {
		a.printf("Nothing to do in %s: nothing is stored there.", f.where(t))
	} else if !changes && err == nil && entries(r.Locked) == 0 {
		a.printf("Nothing to do in %s.", f.where(t))
	}
	a.printReport(r, j.permanent, changes || err != nil)
	if emptyTree {
		a.warnOfSpelling(t)
	} else if err == nil {
		a.warnUnmatched(&f.filter)
	}
	if r.LastLarge > 0 {
		a.warnf("kept %s because the newer ones are under half the size; check the job that writes them, or run once with --allow-shrink.", counted(r.LastLarge, "version"))
	}
	if r.LastCopies > 0 {
		a.warnf("this takes the last copy of %s, which no undelete can bring back after that; --keep 1 spares it.", counted(r.LastCopies, "deleted file"))
	}
	if j.permanent {
		a.warnOfHistory(t, r)
	}
	if j.warn != nil {
		j.warn(r)
	}
	if !f.yes && changes && err == nil {
		a.offer()
	}
	return err
}

// refuseEmptyTree fails unless an earlier run of the job may have left the tree empty.
func (f *sweepFlags) refuseEmptyTree(ctx context.Context, t target, j job) error {
	if err := t.refuseWildcard(); err != nil {
		return err
	}
	// After rm -r, the tree's history shows that the URL did name a folder.
	if t.isOneFile(ctx) && !t.withHistory().hasFolder(ctx) {
		return failf(kindNotFound, "%s is a file, and nothing is stored below that name; %s", t.url, j.fileAdvice)
	}
	switch {
	case j.needsFiles:
		return failf(kindNotFound, "nothing is stored below %s, so there is nothing to bring back; check the URL, and that the bucket has versioning", t.url)
	case !f.allowEmpty && t.checkParent() != nil:
		// A deletion leaves the tree's parent.
		return failf(kindNotFound, "there is no such folder, and "+readAsLocal+"; check it, or add --allow-empty", printable(t.typed))
	}
	return nil
}

// warnOfHistory says when a permanent delete may not be the end of the data.
func (a *app) warnOfHistory(t target, r vfs.Report) {
	if r.Caveat != "" && entries(r.Removed) > 0 {
		if !vfs.IsVersioned(t.Path) {
			a.warnf("this is a plain delete, and the provider may still hold old versions. %s", r.Caveat)
			return
		}
		a.warnf("%s", r.Caveat)
	}
	a.warnIfPlain(t)
	if vfs.IsVersioned(t.Path) && !r.Versioned {
		a.warnf("the provider may still hold old versions, because this store does not list them.")
	}
}
