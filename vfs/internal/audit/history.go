package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

// This file has the findings that follow from the bucket's settings and the survey.

func (a *auditor) checkVersioning(ctx context.Context, seen *survey) {
	keeps, err := a.Store.KeepsHistory(ctx)
	switch {
	case err != nil:
		a.unchecked(report.CodeVersioning, "It is not known whether a delete can be undone", err)
		if seen.short.count > 0 {
			a.checkUndo(seen)
		}
	case keeps:
		a.add(report.LevelFine, report.CodeVersioning, "Versioning is on.")
		a.checkUndo(seen)
	case a.Store.NeverKeepsHistory():
		f := a.add(report.LevelDanger, report.CodeVersioning, "This store keeps no history, so an overwrite or a delete cannot be undone.")
		f.Remedy = "Keep a copy in a bucket with versioning."
	default:
		f := a.add(report.LevelDanger, report.CodeVersioning, "Versioning is off or suspended, so an overwrite or a delete may be for good.%s", a.softDelete())
		f.Remedy = "Turn the bucket's versioning on."
	}
}

func (a *auditor) softDelete() string {
	if a.rules.SoftDelete == 0 {
		return ""
	}
	return " The provider's soft delete then keeps the data for " + timespec.FormatDuration(a.rules.SoftDelete) + "."
}

// checkUndo tells how long a file that is deleted now could be brought back.
func (a *auditor) checkUndo(seen *survey) {
	short := seen.short
	if seen.live == 0 {
		// With no file to judge by, take one that is yet to be written.
		short.add(a.Prefix, a.rules.Of(driver.Entry{Size: 1 << 20, StorageClass: "STANDARD"}).Gone)
	}
	days := int64(short.Time.Sub(a.rules.Now) / timespec.Day)
	switch final := seen.final; {
	case final.count > 0:
		f := a.add(report.LevelDanger, report.CodeUndo, "A delete of %s, such as %s, could not be undone for a day: %s would take the old version.%s",
			counted(final.count, "file"), errs.Quote(a.nameOf(final.key)), ruleNamed(final.Rule), a.softDelete())
		f.Remedy = "Make the rule count the days since a version was replaced, not since it was written."
		a.describe(f, final)
	case a.unread != nil || a.rules.Unknown != "":
		// The finding about the rules says that this is not known.
	case short.count == 0:
		a.add(report.LevelFine, report.CodeUndo, "A delete can be undone without a time limit: no rule would take a deleted file's last version.")
	default:
		f := a.add(report.LevelAdvice, report.CodeUndo, "A delete can be undone for as little as %s; then %s takes the old version.%s",
			counted(days, "day"), ruleNamed(short.Rule), a.softDelete())
		f.Remedy = "Lengthen the rule if damage could go unnoticed for that long."
		a.describe(f, short)
		f.Count = seen.short.count
	}
}

func (a *auditor) checkRules(seen *survey) {
	switch {
	case a.unread != nil:
		a.unchecked(report.CodeLifecycle, "The lifecycle rules were not checked, so it is not known how long old versions last", a.unread)
	case a.rules.Unknown != "":
		f := a.add(report.LevelUnchecked, report.CodeLifecycle, "A lifecycle rule of the bucket uses %s, which was not checked, and can delete whole histories.", a.rules.Unknown)
		f.Remedy = "See that its filter leaves this tree out."
	case len(a.rules.Rules) == 0:
		a.add(report.LevelFine, report.CodeLifecycle, "No lifecycle rule deletes anything here.")
	}
	// A policy says which of its backups are needed. Without one, that is the owner's to know.
	if e := seen.expiring; e.count > 0 && len(a.backups.Kept) == 0 {
		f := a.add(report.LevelAdvice, report.CodeFileExpiry, "Lifecycle rules will delete %s. The first is %s, which %s takes %s.",
			counted(e.count, "current file"), errs.Quote(a.nameOf(e.key)), ruleNamed(e.Rule), a.when(e.Time))
		f.Remedy = "Narrow the rule if that is not meant."
		a.describe(f, e)
	}
}

func (a *auditor) checkHidden(seen *survey) {
	var versions int64
	for kind, sum := range seen.unfreed {
		kind.Versions = sum.Versions
		kind.Bytes = sum.Bytes
		a.found.Unfreed = append(a.found.Unfreed, kind)
		versions += sum.Versions
	}
	slices.SortFunc(a.found.Unfreed, func(x, y report.Unfreed) int {
		return cmp.Or(cmp.Compare(x.Class, y.Class), slices.Index(ages, x.Age)-slices.Index(ages, y.Age))
	})
	switch {
	case a.Store.NeverKeepsHistory():
	case !a.Store.HasVersions():
		f := a.add(report.LevelUnchecked, report.CodeHiddenData, "Old versions were not checked: the URL leaves them out, or the store does not list them.")
		f.Remedy = "Leave out versions=false, if the URL has it."
	case a.unread != nil || a.rules.Unknown != "":
		a.found.Unfreed = nil
	case versions > 0:
		f := a.add(report.LevelAdvice, report.CodeHiddenData, "No rule will ever free %s.", counted(versions, "old version"))
		f.Remedy = "Prune them, or add a rule for old versions only, unless that history is wanted."
		f.Count = versions
	case seen.hasOld && seen.unsure == 0:
		a.add(report.LevelFine, report.CodeHiddenData, "The rules will free every old version.")
	}
	if seen.unsure > 0 {
		f := a.add(report.LevelAdvice, report.CodeHiddenData, "Only a rule that goes by tags or a custom time may free %s. Those were not read.", counted(seen.unsure, "old version"))
		f.Remedy = "See that they meet the rule's condition."
		f.Count = seen.unsure
	}
}

// checkControlFiles expects them only beside backups: a new cluster has neither.
func (a *auditor) checkControlFiles(seen *survey) {
	folder := a.backups.ControlFolder
	if folder == "" || len(a.backups.Kept) == 0 {
		return
	}
	var there, missing []string
	for _, e := range seen.control.files {
		if a.isOwnControl(e.Key) {
			there = append(there, a.nameOf(e.Key))
		}
	}
	for _, name := range a.backups.ControlFiles {
		name = folder + "/" + name
		if !slices.Contains(there, name) {
			missing = append(missing, name)
		}
	}
	if len(there)+len(missing) == 0 {
		missing = []string{folder + "/"}
	}
	if len(missing) == 0 {
		a.add(report.LevelFine, report.CodeControlFiles, "The control files are there.")
		return
	}
	f := a.add(report.LevelDanger, report.CodeControlFiles, "There are backups, but %s is missing, so the tool may take its cluster for a new one.", errs.Quote(missing[0]))
	f.Count = int64(len(missing))
	f.Example = missing[0]
	f.Remedy = "Have the tool write its control files again, before any of its nodes restarts."
	if slices.Contains(seen.deletedControl, a.Prefix+missing[0]) {
		f.Remedy = "Undelete it: the bucket still has an old version."
	}
}
