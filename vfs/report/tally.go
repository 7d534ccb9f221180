package report

import "github.com/versofs/versofs/vfs/driver"

// Outcome is what became of an entry. Each has its [Tally] in a [Report].
type Outcome string

// The outcomes.
const (
	Removed      Outcome = "removed"
	Restored     Outcome = "restored"
	Copied       Outcome = "copied"
	Kept         Outcome = "kept"
	Locked       Outcome = "locked"
	Failed       Outcome = "failed"
	HeldBack     Outcome = "heldBack"
	ChangedSince Outcome = "changedSince"
)

// Tally counts the entries that had one outcome.
type Tally struct {
	// Files counts each file once, under the first of Failed, Locked, Restored,
	// Copied, Removed and Kept that any of its entries had.
	Files    int64 `json:"files"`
	Versions int64 `json:"versions"`
	Markers  int64 `json:"markers"`
	Bytes    int64 `json:"bytes"`
	// Unsized counts the versions that Bytes leaves out, because only a read tells
	// their size and they could not be read. That happens on Vault.
	Unsized int64 `json:"unsized,omitempty"`
	// Uploads counts unfinished uploads, which are neither files nor versions.
	Uploads int64 `json:"uploads,omitempty"`
}

// Entries returns the number of versions, markers and uploads.
func (t Tally) Entries() int64 { return t.Versions + t.Markers + t.Uploads }

// Plus returns the sum of two tallies.
func (t Tally) Plus(u Tally) Tally {
	return Tally{
		Files: t.Files + u.Files, Versions: t.Versions + u.Versions, Markers: t.Markers + u.Markers,
		Bytes: t.Bytes + u.Bytes, Unsized: t.Unsized + u.Unsized, Uploads: t.Uploads + u.Uploads,
	}
}

// Count adds a version or a marker. It does not count its file.
func (t *Tally) Count(e driver.Entry) {
	if e.DeleteMarker {
		t.Markers++
	} else {
		t.Versions++
		t.Bytes += e.Size
	}
	if e.SizeUnknown() {
		t.Unsized++
	}
}
