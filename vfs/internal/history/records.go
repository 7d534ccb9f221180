package history

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

// hideRecords takes the files that a history copy keeps for itself out of a page,
// and notes where they were.
func (l *Lister) hideRecords(ctx context.Context, page driver.Page, q driver.ListRequest) (driver.Page, error) {
	hidden := func(key string) bool {
		if !origin.InRecord(q.Prefix, key) {
			return false
		}
		l.sighted.LoadOrStore(origin.RootOf(key), true)
		return !l.mode.ShowsRecords
	}
	page.Entries = slices.DeleteFunc(page.Entries, func(e driver.Entry) bool { return hidden(e.Key) })
	i := slices.IndexFunc(page.Folders, hidden)
	if i < 0 || q.Exact {
		return page, nil
	}
	shared, err := l.holdsOthers(ctx, page.Folders[i], q.Versions)
	if !shared {
		page.Folders = slices.DeleteFunc(page.Folders, hidden)
	}
	return page, err
}

// holdsOthers reports whether a record's folder has anything that is no part of the record.
func (l *Lister) holdsOthers(ctx context.Context, folder string, versions bool) (found bool, err error) {
	isOthers := func(key string) bool { return !origin.InRecord("", key) }
	err = l.AllPages(ctx, driver.ListRequest{Prefix: folder, Shallow: true, Versions: versions}, func(page driver.Page) (bool, error) {
		found = slices.ContainsFunc(page.Folders, isOthers) ||
			slices.ContainsFunc(page.Entries, func(e driver.Entry) bool { return isOthers(e.Key) })
		return !found, nil
	})
	if errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return found, err
}

// mayNameRecord reports whether a prefix of a key could name a record, whose files it would show.
func mayNameRecord(key string) bool { return strings.Contains(key, origin.Folder) }

// Sighted reports whether a listing has come by a record in a folder.
func (l *Lister) Sighted(folder string) bool {
	_, ok := l.sighted.Load(folder)
	return ok
}

// SightedFolders returns all the folders of which Sighted is true, in order.
func (l *Lister) SightedFolders() (folders []string) {
	for folder := range l.sighted.Range {
		folders = append(folders, folder.(string))
	}
	slices.Sort(folders)
	return folders
}
