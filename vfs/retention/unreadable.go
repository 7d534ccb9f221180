package retention

import (
	"fmt"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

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
	j.tree.NoteUnreadable(folder)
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
			j.tree.Single(driver.Entry{Key: j.tree.Prefix + name}, vfs.Failed, err)
			return Removal{Status: Failed, Message: errs.Describe(err)}
		}
	}
	return Removal{Status: Removed}
}
