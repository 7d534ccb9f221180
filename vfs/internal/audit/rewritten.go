package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

// checkRewritten finds the backups that no longer hold what was first stored under their names.
// One that has been restored to that is sound again.
func (a *auditor) checkRewritten(ctx context.Context) error {
	kept := a.backups.live()
	if len(kept) == 0 || !a.backups.NamedOnce || !a.Store.HasVersions() {
		return nil
	}
	differs := make([]bool, len(kept))
	doubts := make([]error, len(kept))
	err := a.Each(ctx, len(kept), func(ctx context.Context, i int) error {
		for _, file := range kept[i].Files {
			changed, doubt := a.hasChanged(ctx, file)
			differs[i] = differs[i] || changed
			doubts[i] = cmp.Or(doubts[i], doubt)
		}
		return fatal(ctx, doubts[i])
	})
	if err != nil {
		return err
	}
	var names []string
	for i, b := range kept {
		if differs[i] {
			names = append(names, b.Name)
		}
	}
	switch i := slices.IndexFunc(doubts, func(err error) bool { return err != nil }); {
	case len(names) > 0:
		f := a.add(report.LevelDanger, report.CodeRewritten, "Other content has been written over %s, such as %s, although each name is for one backup.",
			counted(len(names), "backup"), errs.Quote(names[0]))
		f.Remedy = "Find out what wrote it. Restore the first version, unless you have checked that the later one is right."
		f.Count = int64(len(names))
		f.Example = names[0]
	case i >= 0:
		a.unchecked(report.CodeRewritten, errs.Quote(kept[i].Name)+" was written again, perhaps with other content", doubts[i]).Example = kept[i].Name
	default:
		a.add(report.LevelFine, report.CodeRewritten, "No kept backup has an old version that shows it was written over.")
	}
	return nil
}

// hasChanged compares a file's current version with its oldest.
func (a *auditor) hasChanged(ctx context.Context, file []driver.Entry) (bool, error) {
	now := file[0]
	first := now
	for _, e := range file {
		if e.IsData() {
			first = e
		}
	}
	switch {
	case first.VersionID == now.VersionID:
		return false, nil
	case first.Size != now.Size:
		return true, nil
	case first.Checksum != "" && first.Checksum == now.Checksum:
		return false, nil
	}
	// The same bytes get another checksum in a listing if they are sent in other parts, or encrypted.
	is, err := a.Store.Stat(ctx, now.Key, now.VersionID)
	if err != nil || is.Metadata[origin.RestoreName] == origin.Restored(first.Key, first.VersionID, first.ETag) {
		return false, err
	}
	was, err := a.Store.Stat(ctx, first.Key, first.VersionID)
	if err != nil {
		return false, err
	}
	known, equal := checksum.Compare(was.Checksums, is.Checksums)
	if !known {
		return false, errs.New(errors.ErrUnsupported, "its versions have no checksum in common")
	}
	return !equal, nil
}
