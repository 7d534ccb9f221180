package result

import (
	"time"

	"github.com/versofs/versofs/vfs"
)

// Entry is a file, a folder, a version or a delete marker. A command whose entries
// have more fields embeds it, and declares them as the Entries of its [Details].
type Entry struct {
	URL  string `json:"url"`
	Name string `json:"name"`
	Type string `json:"type"`
	Size *int64 `json:"size,omitempty"`
	// SizeUnknown takes the place of Size.
	SizeUnknown bool        `json:"sizeUnknown,omitempty"`
	ModTime     time.Time   `json:"modTime,omitzero"`
	VersionID   string      `json:"versionId,omitempty"`
	Current     *bool       `json:"current,omitempty"`
	DeletedAt   time.Time   `json:"deletedAt,omitzero"`
	Outcome     vfs.Outcome `json:"outcome,omitempty"`
	// DryRun says that the outcome, or a backup's status, is only what would be.
	DryRun bool `json:"dryRun,omitempty"`
}

// SetSize gives the entry a size, or says that it is not known.
func (e *Entry) SetSize(size int64, unknown bool) {
	e.SizeUnknown = unknown
	if !unknown {
		e.Size = &size
	}
}
