// Package sweep has what the commands on a tree share: their flags, patterns and
// key ranges, the following of an operation, and its report.
package sweep

import (
	"cmp"
	"context"
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// Flags is the flags of a command that lists or changes a tree. Each command declares those that it takes.
type Flags struct {
	Filter
	Range
	Checks
	Pace       cli.Pace
	List       bool
	AllowRoot  bool
	AllowEmpty bool

	bypass, allowManaged, checkLocks bool
	// rootInDryRun says that a dry run is on a whole bucket, without --allow-root.
	rootInDryRun bool
}

// Usages of the flags that AddChanges takes.
const (
	RootUsage = "allow the URL to be a whole bucket"
	ListUsage = "print every entry, not a summary alone"
)

// AddChanges declares the flags of every command that changes a tree.
func (f *Flags) AddChanges(flags *cli.Flags, rootUsage, listUsage string) {
	flags.DryRun("go ahead, instead of a dry run")
	flags.Bool(&f.AllowRoot, "allow-root", rootUsage)
	flags.Bool(&f.List, "list", listUsage)
	f.Pace.Add(flags)
	flags.Metrics()
}

// AddAllowEmpty declares the one override for "nothing there is what I expect".
func (f *Flags) AddAllowEmpty(flags *cli.Flags, usage string) {
	flags.Bool(&f.AllowEmpty, "allow-empty", usage)
}

// AddBypass declares --bypass-governance.
func (f *Flags) AddBypass(flags *cli.Flags) {
	flags.Bool(&f.bypass, "bypass-governance", "override locks in governance mode")
}

// AddLocks declares the flags about locks of a command that deletes versions.
func (f *Flags) AddLocks(flags *cli.Flags) {
	f.AddBypass(flags)
	flags.Bool(&f.checkLocks, "check-locks", "fail a dry run that may not read locks; --check-locks=false reads none")
}

// Bypasses reports whether --bypass-governance is on.
func (f *Flags) Bypasses() bool { return f.bypass }

// ChecksLocks reports whether --check-locks is on.
func (f *Flags) ChecksLocks() bool { return f.checkLocks }

// AddManaged declares --allow-managed.
func (f *Flags) AddManaged(flags *cli.Flags, usage string) {
	flags.Bool(&f.allowManaged, "allow-managed", usage)
}

// Open opens the URL of the first argument, and settles the key range in it.
func (f *Flags) Open(ctx context.Context, e *cli.Env) (cli.Target, error) {
	t, err := e.Open(ctx, e.Flags.Args[0])
	if err != nil {
		return t, err
	}
	return t, f.settle(e, t)
}

// Check is CheckTree for a tree, and otherwise CheckFile.
func (f *Flags) Check(e *cli.Env, t cli.Target, tree bool, folderAdvice string) error {
	if tree {
		return f.CheckTree(e, t)
	}
	return f.CheckFile(e, t, folderAdvice)
}

// CheckTree refuses an empty element, and a root that was not asked for. A dry run may look at a whole bucket.
func (f *Flags) CheckTree(e *cli.Env, t cli.Target) error {
	if err := cmp.Or(t.CheckElements(), f.CheckRelative(t)); err != nil {
		return err
	}
	switch {
	case !t.IsRoot() || f.AllowRoot:
		return nil
	case t.IsLocal() || !e.Flags.IsDryRun():
		return cli.Refuse(cli.GuardRoot, "%s is the root of its store", t.URL)
	}
	f.rootInDryRun = true
	e.NeedToGoAhead("--allow-root")
	e.Note("whole-bucket", "%s is a whole bucket, so going ahead takes --allow-root.", t.URL)
	return nil
}

// CheckFile refuses an empty element, the flags for trees, and a URL that is written as a folder.
func (f *Flags) CheckFile(e *cli.Env, t cli.Target, folderAdvice string) error {
	switch err := t.CheckElements(); {
	case err != nil:
		return err
	case f.HasPatterns() && !t.Folder:
		return result.Usagef("--exclude and --include choose among the files of a tree, not for one file; leave them out, or %s", folderAdvice)
	}
	return cmp.Or(f.RefuseRange(e, folderAdvice), t.NeedFile(folderAdvice))
}

// Limits returns the options for the look-ups before and after the work: its pace and its key range.
func (f *Flags) Limits() []vfs.SweepOption { return append(f.Pace.Options(), f.KeyRange()) }

// Options returns the options that the flags ask for.
func (f *Flags) Options(e *cli.Env) []vfs.SweepOption {
	return append(slices.Concat(f.Limits(), f.CheckOptions()),
		If(f.HasPatterns(), vfs.WithFilter(f.see)),
		vfs.WithPatterns(f.patterns),
		vfs.WithLogger(e.Out.Logger()),
		If(e.Flags.IsDryRun(), vfs.WithDryRun()),
		If(f.AllowRoot || f.rootInDryRun, vfs.WithAllowRoot()),
		If(f.allowManaged, vfs.WithAllowManaged()),
		If(f.bypass, vfs.WithBypassGovernance()),
		If(f.checkLocks, vfs.WithLockCheck()),
	)
}

// If returns the option if it is wanted, and otherwise nil, which does nothing.
func If(wanted bool, option vfs.SweepOption) vfs.SweepOption {
	if wanted {
		return option
	}
	return nil
}
