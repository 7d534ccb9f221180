package retention

import (
	"slices"
	"strings"
)

// maxUnreadable is how many folders a report names.
const maxUnreadable = 100

// passOver goes on without a folder on disk that may not be read, unless it is or
// lies in a backup, or may hold required companions: a backup would then look
// incomplete. Backups that are not seen push out no others.
func (j *job) passOver(folder string, cause error) error {
	if slices.ContainsFunc(j.Companions, func(c Companion) bool { return c.Required && strings.Contains(c.File, "/") }) {
		return cause
	}
	rel := strings.TrimPrefix(folder, j.tree.Prefix)
	if name, _, ok := j.split(rel); ok {
		if _, _, isBackup := j.parse(name); isBackup {
			return cause
		}
	}
	// A group whose newer backups are in that folder would look idle.
	if j.grouped() && strings.Count(rel, "/") < j.depth && rel != "lost+found/" {
		return cause
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.report.Unreadable) < maxUnreadable {
		j.report.Unreadable = append(slices.Clip(j.report.Unreadable), j.tree.Lister.URL(folder))
	}
	return nil
}
