package retention

import (
	"fmt"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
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
	if j.passedOver == nil {
		j.passedOver = map[string]error{}
	}
	j.passedOver[rel] = cause
	if len(j.report.Unreadable) < maxUnreadable {
		j.report.Unreadable = append(slices.Clip(j.report.Unreadable), j.tree.Lister.URL(folder))
	}
	return nil
}

// unlisted reports a backup that is to go, and that the listing lacks. It is gone,
// unless it lies in a folder that was passed over.
func (j *job) unlisted(name string) Removal {
	folder := ""
	for element := range strings.SplitSeq(name, "/") {
		folder += element + "/"
		if cause := j.passedOver[folder]; cause != nil {
			err := fmt.Errorf("the backup %q is in a folder that cannot be read: %w", name, cause)
			failure := vfs.Failure{Path: j.tree.Lister.URL(j.tree.Prefix + name), Message: errs.Describe(err), Err: err}
			j.report.Add(vfs.Report{Versioned: j.report.Versioned, Failed: vfs.Tally{Files: 1, Versions: 1}, Failures: []vfs.Failure{failure}})
			return Removal{Status: Failed, Message: failure.Message}
		}
	}
	return Removal{Status: Removed}
}
