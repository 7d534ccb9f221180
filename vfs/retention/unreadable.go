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
	if name, _, ok := j.split(strings.TrimPrefix(folder, j.tree.Prefix)); ok {
		if _, _, isBackup := j.parse(name); isBackup {
			return cause
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.report.Unreadable) < maxUnreadable {
		j.report.Unreadable = append(slices.Clip(j.report.Unreadable), j.tree.Lister.URL(folder))
	}
	return nil
}
