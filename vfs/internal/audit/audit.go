// Package audit finds out whether a tree is protected. It changes nothing.
package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/lifecycle"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// How many files are asked about one by one, for each check. An audit can afford more than
// a job that thins backups.
const (
	manyLookups = 5000
	fewLookups  = 4
)

// Backups is what a policy says of the backups in a tree.
type Backups struct {
	// Kept has the sound ones that stay, for each group that has any, oldest first.
	Kept [][]Backup
	// Flawed are the others that stay: small, empty or incomplete.
	Flawed []Backup
	// Deleted are those that the policy would keep, if they were undeleted.
	Deleted []Backup
	// ControlFolder is the layout's. ControlFiles must be in it; if none is named, any file will do.
	ControlFolder string
	ControlFiles  []string
	// NamedOnce says that a name holds a time of day, so that it is written once.
	NamedOnce bool
	// Findings are the caller's own.
	Findings []report.Finding
}

// live returns all that stay.
func (b Backups) live() []Backup { return append(slices.Concat(b.Kept...), b.Flawed...) }

// Backup is a backup that the policy wants.
type Backup struct {
	Name, Group string
	Promise
	// Files has each file's history, newest first. It starts with a live version, unless the backup is deleted.
	Files [][]driver.Entry
}

// Promise is how long something is needed.
type Promise struct {
	// Until is certain. Likely holds if backups go on at their present pace, and is no earlier.
	Until, Likely time.Time
	// ByPace says that Until holds unless backups come over twice as often.
	ByPace bool
	// NoPace says that it depends on the pace of backups, and that none shows yet.
	NoPace bool
	// Renewed is up to when the policy renews its lock.
	Renewed time.Time
}

// Forever is the promise of a pinned backup, a control file and a record.
var Forever = Promise{Until: lifecycle.Never, Likely: lifecycle.Never}

// auditor is one audit under way.
type auditor struct {
	*op.Tree
	backups Backups
	lookups int
	// lister shows the records of history copies, and the times that the store goes by.
	lister *history.Lister

	// rules are those below the tree. unread is why there are none.
	rules  lifecycle.Rules
	unread error

	found report.Audit
}

// start reads the rules.
func start(ctx context.Context, t *op.Tree, backups Backups, lookups int) (*auditor, error) {
	a := &auditor{Tree: t, backups: backups, lookups: lookups}
	a.lister = history.New(t.Store, history.Mode{Prefix: t.Prefix, ShowsRecords: true})
	a.rules.Lifecycle, a.unread = t.Store.Lifecycle(ctx)
	a.rules = a.rules.Below(t.Prefix)
	return a, fatal(ctx, a.unread)
}

// prepare completes the rules. The store's time is known once the tree has been listed.
func (a *auditor) prepare(ctx context.Context) (err error) {
	keeps, unknown := a.Store.KeepsHistory(ctx)
	a.rules.Outlasts = func(e driver.Entry) bool { return keeps || unknown != nil || a.Store.Outlasts(e) }
	if err := fatal(ctx, unknown); err != nil {
		return err
	}
	a.rules.Now, err = a.Present()
	return err
}

// Tree makes every check. backups may be nil.
func Tree(ctx context.Context, t *op.Tree, backups *Backups) (report.Audit, error) {
	a, err := start(ctx, t, Backups{}, manyLookups)
	if err != nil {
		return report.Audit{}, err
	}
	if backups != nil {
		a.backups = *backups
	}
	// This sets the clock, and fails where the tree cannot be listed.
	first := driver.ListRequest{Prefix: t.Prefix, Versions: true, Limit: 1}
	if err := a.lister.Pages(ctx, first, func(driver.Page) (bool, error) { return false, nil }); err != nil {
		return report.Audit{}, err
	}
	if err := a.prepare(ctx); err != nil {
		return report.Audit{}, err
	}
	seen, err := a.survey(ctx, t.Prefix)
	if err != nil {
		return report.Audit{}, err
	}
	a.found.Empty = seen.live == 0 && !seen.hasOld
	a.checkVersioning(ctx, seen)
	a.checkRules(seen)
	a.checkHidden(seen)
	a.checkDeleted()
	a.checkControlFiles(seen)
	a.found.Findings = append(a.found.Findings, a.backups.Findings...)
	if err := a.checkExpiry(ctx, seen); err != nil {
		return report.Audit{}, err
	}
	if err := a.checkLocks(ctx); err != nil {
		return report.Audit{}, err
	}
	if err := a.checkRewritten(ctx); err != nil {
		return report.Audit{}, err
	}
	a.adviseAgainstPruning()
	levels := []report.Level{report.LevelDanger, report.LevelUnchecked, report.LevelAdvice, report.LevelFine}
	slices.SortStableFunc(a.found.Findings, func(x, y report.Finding) int {
		return slices.Index(levels, x.Level) - slices.Index(levels, y.Level)
	})
	return a.found, nil
}

// Expiring returns the dangers from lifecycle rules, and what it could not check of them, for
// a tree that has been listed. Where no rule takes current files it makes one request, and
// does not call kept. A caller who may not read the rules hears only of dangers.
func Expiring(ctx context.Context, t *op.Tree, kept func() Backups) ([]report.Finding, error) {
	a, err := start(ctx, t, Backups{}, fewLookups)
	switch {
	case err != nil:
		return nil, err
	case a.unread != nil && !store.IsRefusal(a.unread):
		return nil, a.unread
	case !a.rules.TakesCurrent() && !a.asksEachFile():
		return nil, nil
	}
	a.backups = kept()
	if err := a.prepare(ctx); err != nil {
		return nil, err
	}
	var folders []string
	if a.backups.ControlFolder != "" {
		folders = append(folders, a.controlPrefix())
	}
	seen, err := a.survey(ctx, append(folders, a.recordFolders()...)...)
	if err == nil {
		err = a.checkExpiry(ctx, seen)
	}
	return slices.DeleteFunc(a.found.Findings, func(f report.Finding) bool {
		isTold := f.Level == report.LevelDanger || (f.Level == report.LevelUnchecked && a.unread == nil)
		return !isTold
	}), err
}

// fatal returns err if it ends the audit. Any other leaves one thing unchecked.
func fatal(ctx context.Context, err error) error {
	if store.EndsRun(ctx, err) {
		return err
	}
	return nil
}

// add records a finding, which the caller may complete until the next.
func (a *auditor) add(level report.Level, code report.Code, format string, args ...any) *report.Finding {
	a.found.Findings = append(a.found.Findings, report.Finding{Code: code, Level: level, Evidence: fmt.Sprintf(format, args...)})
	return &a.found.Findings[len(a.found.Findings)-1]
}
