// Package origin is the stored format in which a history copy records where its
// entries came from. docs/history-copies.md describes it. A released format must stay
// readable.
//
// A version carries a Mark in its metadata, so that the two are written at once.
// A delete marker has no metadata, so a file's deletions are in a small file of
// their own, in the copy's Folder.
package origin

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

const (
	// Folder is at the root of a copy.
	Folder = ".versofs-copy/"
	// FormatPrefix and then Format are the name of the file that makes Folder a record.
	FormatPrefix, Format = "format-", "1"
	// UnfinishedPrefix starts the name of the file that a run leaves until it is done.
	UnfinishedPrefix = "incomplete-"
	// LastRun is the file that each run which has written something rewrites at its end.
	LastRun = "last-run"
	// DeletionsFolder is in Folder. It sorts after the other names, so that a first page has them all.
	DeletionsFolder = "removals/"

	// Name is the metadata name that every copied version has. Its value is Format.
	Name = "versofscopy"
	// RestoreName is the metadata name by which a restore marks its copy of a version.
	RestoreName = "versofsorigin"
	// WrittenName is the metadata name by which a restore records when its source was written.
	WrittenName = "versofswritten"
	// PendingName is never stored. A store that writes a version and its mark in two
	// steps adds it to the mark that was meant for a version, while that may as well
	// be somebody else's. The same copy again completes it, or fails with a conflict.
	PendingName = "versofspending"

	timeName, idName, sourceName, numberName, gapName = "versofstime", "versofsid", "versofsfrom", "versofsnumber", "versofsgap"
)

// InRecord reports whether a key below prefix is in a Folder that prefix does not name.
func InRecord(prefix, key string) bool {
	const inner = "/" + Folder
	return (strings.HasPrefix(key, Folder) || strings.Contains(key, inner)) &&
		!strings.HasPrefix(prefix, Folder) && !strings.Contains(prefix, inner)
}

// Version names a version of the source. An ID alone would not do: some stores reuse theirs.
type Version struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
}

// Is reports whether both name one version.
func (v Version) Is(other Version) bool { return v.ID == other.ID && v.Time.Equal(other.Time) }

// Mark is what a copied version says of itself.
type Mark struct {
	Version
	// Source is a Digest of the URL from which the file was first copied.
	Source string
	// Number is one more than that of the version before, or else 1.
	Number int
	// Gap is the ID of the newest older version that could not be read, or empty.
	Gap string
}

// Follows reports whether a history copy can have written m above an older mark.
// Other tools copy a version with its mark, also to restore it.
func (m Mark) Follows(older Mark) bool { return m.Source == older.Source && m.Number > older.Number }

// Digest is a short name for a text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Metadata returns the mark as it is stored.
func (m Mark) Metadata() map[string]string {
	metadata := map[string]string{
		Name: Format, timeName: m.Time.UTC().Format(time.RFC3339Nano), idName: url.QueryEscape(m.ID),
		sourceName: m.Source, numberName: strconv.Itoa(m.Number),
	}
	if m.Gap != "" {
		metadata[gapName] = url.QueryEscape(m.Gap)
	}
	return metadata
}

// ReadMark returns nil for a version that is no copy. A restored version is
// none, although it has inherited a mark.
func ReadMark(metadata map[string]string) (*Mark, error) {
	switch format := metadata[Name]; {
	case format == "" || metadata[RestoreName] != "" || metadata[PendingName] != "":
		return nil, nil
	case format != Format:
		return nil, OtherFormat(format)
	}
	m := Mark{Source: metadata[sourceName]}
	var timeErr, idErr, numberErr, gapErr error
	m.Time, timeErr = time.Parse(time.RFC3339Nano, metadata[timeName])
	m.ID, idErr = url.QueryUnescape(metadata[idName])
	m.Number, numberErr = strconv.Atoi(metadata[numberName])
	m.Gap, gapErr = url.QueryUnescape(metadata[gapName])
	if err := errors.Join(timeErr, idErr, numberErr, gapErr); err != nil {
		return nil, errs.New(nil, "the record of its origin is damaged: %w", err)
	}
	return &m, nil
}

// AddRestored adds a restore's marks to the metadata of its source. If that was
// itself restored, the earlier time stays.
func AddRestored(metadata, marks map[string]string) {
	for name, value := range marks {
		if name != WrittenName || metadata[name] == "" {
			metadata[name] = value
		}
	}
}

// FirstWritten returns when a version's content was first written, if a restore or
// a history copy has recorded that. Otherwise it is zero.
func FirstWritten(metadata map[string]string) time.Time {
	// A history copy drops a restore's time, so where there are both, its own is the earlier.
	for _, name := range []string{timeName, WrittenName} {
		if t, err := time.Parse(time.RFC3339Nano, metadata[name]); err == nil {
			return t
		}
	}
	return time.Time{}
}

// Restored is the value of RestoreName in a copy of a version.
func Restored(key, versionID, etag string) string {
	if versionID == "null" {
		return Digest(key + "\x00" + versionID + "\x00" + etag)
	}
	return Digest(key + "\x00" + versionID)
}

// ErrFormat matches the error for a record of another format.
var ErrFormat = errs.New(errors.ErrUnsupported, "this release reads only format %s", Format)

// OtherFormat returns the error for a record of another format.
func OtherFormat(format string) error {
	return errs.Hint(errs.New(nil, "it is a history copy of format %q: %w", format, ErrFormat), "use a newer release")
}

// Deletion is one delete in the source.
type Deletion struct {
	Time time.Time `json:"time"`
	// After is the newest version before it. It is zero if there was none.
	After Version `json:"after,omitzero"`
}

// Deletions are one file's, oldest first. They are written before they are replayed.
type Deletions []Deletion

// DeletionsName returns where a file's deletions are, below the copy's root.
func DeletionsName(name string) string { return Folder + DeletionsFolder + Digest(name) }

// Encode returns the deletions as they are stored.
func (d Deletions) Encode() ([]byte, error) { return json.Marshal(d) }

// DecodeDeletions reads what Encode wrote.
func DecodeDeletions(data []byte) (d Deletions, err error) {
	if err := json.Unmarshal(data, &d); err != nil {
		return nil, errs.New(nil, "the record of its deletions is damaged: %w", err)
	}
	return d, nil
}

// Between returns the deletions that followed one version and came before the
// next, also those that followed a version which the copy lacks. A zero older
// is the start of the history, and a zero newer its end.
func (d Deletions) Between(older, newer Version) (found Deletions) {
	for _, deletion := range d {
		lacking := deletion.After.Time.After(older.Time) && (newer.ID == "" || deletion.After.Time.Before(newer.Time))
		if lacking || deletion.After.Is(older) {
			found = append(found, deletion)
		}
	}
	return found
}

// Run is the content of an unfinished run's file.
type Run struct {
	// After and UpTo are its key range. They are bytes, because JSON would spoil a name that is not UTF-8.
	After []byte `json:"after,omitempty"`
	UpTo  []byte `json:"upTo,omitempty"`
	// Filtered says that it leaves some files out.
	Filtered bool `json:"filtered,omitempty"`
	// Lease is for how long after this file was written the run may be writing.
	Lease time.Duration `json:"leaseNanoseconds"`
	// Beat makes each write of the file differ.
	Beat int `json:"beat"`
}

// Overlaps reports whether a name can be in both runs' ranges.
func (r Run) Overlaps(other Run) bool {
	below := func(after, upTo []byte) bool { return len(upTo) == 0 || bytes.Compare(after, upTo) < 0 }
	return below(r.After, other.UpTo) && below(other.After, r.UpTo)
}

// Covers reports whether r may do all that the other run set out to do. Filters
// cannot be compared, so a run with one has to check the files that it leaves out.
func (r Run) Covers(other Run) bool {
	return (!r.Filtered || other.Filtered) && bytes.Compare(r.After, other.After) <= 0 &&
		(len(r.UpTo) == 0 || len(other.UpTo) > 0 && bytes.Compare(other.UpTo, r.UpTo) <= 0)
}
