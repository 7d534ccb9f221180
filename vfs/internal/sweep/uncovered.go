package sweep

import (
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/history"
)

// MinIO lists nothing in "db/" while the file "db" has any entry. So a sweep that
// removes "db" can come upon names which its dry run never showed. It leaves those.

// place is the key that one lister has reached. Only the scheduler uses it.
type place struct{ key string }

// removedFiles are the files whose last entry a sweep has asked to delete.
type removedFiles struct {
	// all is for a later pass, and early for the same listing: it has the files that
	// went before their lister had come to the names below them. Those are few,
	// so this filter stays exact enough in a tree of any size.
	all, early nameFilter
}

// noteRemoval is called before each request for an entry.
func (s *scheduler) noteRemoval(e *entry) {
	if !e.head || e.file.lister == nil || s.DryRun {
		return
	}
	if s.pass.counts {
		s.pass.removed.all.add(e.Key)
	}
	if s.Store.NamesClash() && e.file.lister.key < e.Key+"/" {
		s.pass.removed.early.add(e.Key)
	}
}

// checkShown refuses an entry that may be listed only because the sweep has removed a file.
func (s *scheduler) checkShown(e *entry) error {
	removed := &s.pass.removed.early
	if s.pass.again {
		// A proxy can hide which server it is, so elsewhere only what has been written since may go.
		isNew := history.Later(e.ModTime, e.Replaced).After(s.pass.start)
		if isNew && !s.Store.NamesClash() {
			return nil
		}
		removed = &s.pass.removed.all
	}
	file, found := removed.above(e.Key)
	if !found {
		return nil
	}
	err := errs.New(errs.ErrConflict, "left alone: the store listed it only after the file %s was removed, so no dry run has shown it",
		errs.Quote(s.Lister.URL(file)))
	return errs.Hint(err, "a dry run shows it now, and another run takes it")
}
