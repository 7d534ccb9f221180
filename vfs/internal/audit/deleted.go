package audit

import (
	"context"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// This file is about backups that are soft-deleted, although the policy would keep them.

// hidden returns the versions that an undelete would bring back.
func (b Backup) hidden() (versions []driver.Entry) {
	for _, file := range b.Files {
		if i := slices.IndexFunc(file, driver.Entry.IsData); i >= 0 && !file[0].Live() {
			versions = append(versions, file[i])
		}
	}
	return versions
}

func (a *auditor) checkDeleted() {
	deleted := a.backups.Deleted
	if len(deleted) == 0 {
		return
	}
	var first earliest
	for _, b := range deleted {
		for _, e := range b.hidden() {
			first.add(b.Name, a.rules.For(e.Key).Sure().Of(e).Gone)
		}
	}
	example := deleted[0].Name
	end := ""
	if first.count > 0 {
		example = first.key
		end = "; " + ruleNamed(first.Rule) + " destroys it " + a.when(first.Time)
	}
	f := a.add(report.LevelDanger, report.CodeDeletedBackups, "The policy would keep %s, such as %s%s.",
		counted(len(deleted), "deleted backup"), errs.Quote(example), end)
	f.Remedy = "Undelete them, or purge those that were deleted on purpose."
	f.Count = int64(len(deleted))
	f.Example = example
	f.Rule = first.Rule
	f.Time = first.Time.UTC()
}

// adviseAgainstPruning is for a tree whose old versions may be the only good copies.
func (a *auditor) adviseAgainstPruning() {
	needsHistory := slices.ContainsFunc(a.found.Findings, func(f report.Finding) bool {
		isAboutHistory := f.Code == report.CodeRewritten || f.Code == report.CodeDeletedBackups || f.Code == report.CodeControlFiles
		return isAboutHistory && f.Level != report.LevelFine
	})
	for i := range a.found.Findings {
		if f := &a.found.Findings[i]; needsHistory && f.Code == report.CodeHiddenData && f.Level == report.LevelAdvice {
			f.Remedy = "Do not prune them before the other findings are settled: they may be the only good copies."
		}
	}
}

// HiddenByRules names the deleted backups that a lifecycle rule may have hidden. A caller
// who may not read the rules learns of one from the newest backups that stay.
func HiddenByRules(ctx context.Context, t *op.Tree, backups Backups) (names map[string]bool, _ error) {
	a, err := start(ctx, t, backups, fewLookups)
	if err != nil {
		return nil, err
	}
	if a.rules.Now, err = a.Present(); err != nil {
		return nil, err
	}
	// A look-up that merely failed must not cost a backup.
	mayBeAny := a.unread != nil && !store.IsRefusal(a.unread)
	if a.asksEachFile() {
		mayBeAny = a.announcesAny(ctx)
	}
	isDue := func(e driver.Entry) bool {
		_, due := a.rules.For(e.Key).IsDue(e)
		return due
	}
	names = map[string]bool{}
	for _, b := range backups.Deleted {
		names[b.Name] = mayBeAny || slices.ContainsFunc(b.hidden(), isDue)
	}
	return names, ctx.Err()
}

// announcesAny reports whether a rule may take the newest backup of a group.
func (a *auditor) announcesAny(ctx context.Context) bool {
	for _, group := range a.backups.Kept[:min(len(a.backups.Kept), a.lookups)] {
		for _, file := range group[len(group)-1].Files {
			ends, err := a.Store.ReadExpiry(ctx, file[0].Key)
			if !ends.Time.IsZero() || (err != nil && !store.IsRefusal(err)) {
				return true
			}
		}
	}
	return false
}
