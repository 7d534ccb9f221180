// Package origin is the stored format in which a history copy records where its
// entries came from. docs/formats.md describes it. A released format must stay
// readable.
//
// A version carries a Mark in its metadata, so that the two are written at once.
// A delete marker has no metadata, so a file's deletions are in a small file of
// their own, in the copy's Folder.
package origin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"slices"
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
	// WriterName is the metadata name of the token by which a write knows its own work.
	WriterName = "versofswriter"
	// PendingName is never stored. A store that writes a version and its mark in two
	// steps adds it to the mark that was meant for a version, while that may as well
	// be somebody else's. The same copy again completes it, or fails with a conflict.
	PendingName = "versofspending"

	timeName   = "versofstime"
	idName     = "versofsid"
	sourceName = "versofsfrom"
	serverName = "versofsserver"
	keyName    = "versofskey"
	numberName = "versofsnumber"
	gapName    = "versofsgap"
)

// recordName matches the names that a copy makes in its Folder, and that folder's own placeholders.
var recordName = regexp.MustCompile(`^(|` + FormatPrefix + `[0-9]+|` + UnfinishedPrefix + `[a-z2-7]{26}|` + LastRun + `|` + DeletionsFolder + `([0-9a-f]{32})?)$`)

// InRecord reports whether a key below prefix is one that a copy makes, in a Folder
// that prefix does not name. Any other file in such a folder is its owner's.
func InRecord(prefix, key string) bool {
	at := strings.LastIndex(key, Folder)
	if at < 0 || (at > 0 && key[at-1] != '/') {
		return false
	}
	end := at + len(Folder)
	return len(prefix) < end && recordName.MatchString(key[end:])
}

// RootOf returns the root of the copy that a key InRecord belongs to.
func RootOf(key string) string { return key[:strings.LastIndex(key, Folder)] }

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
	// Server is a Digest of the service that this version was read from, and Key one
	// of the key that it was written to. The first releases left both out.
	Server, Key string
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
	for name, value := range map[string]string{gapName: url.QueryEscape(m.Gap), serverName: m.Server, keyName: m.Key} {
		if value != "" {
			metadata[name] = value
		}
	}
	return metadata
}

// ReadMark returns nil for a version of a key that is no copy. One that was restored,
// or that another tool copied from another key, is none, although it has inherited a mark.
func ReadMark(key string, metadata map[string]string) (*Mark, error) {
	switch format := metadata[Name]; {
	case format == "" || metadata[RestoreName] != "" || metadata[PendingName] != "":
		return nil, nil
	case format != Format:
		return nil, OtherFormat(format)
	case isOtherKeys(key, metadata):
		return nil, nil
	}
	m := Mark{Source: metadata[sourceName], Server: metadata[serverName], Key: metadata[keyName]}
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

func isOtherKeys(key string, metadata map[string]string) bool {
	return metadata[keyName] != "" && metadata[keyName] != Digest(key)
}

// FirstWritten returns when a version's content was first written, if a restore or
// a history copy has recorded that. Otherwise it is zero.
func FirstWritten(key string, metadata map[string]string) (first time.Time) {
	names := []string{timeName, WrittenName}
	if isOtherKeys(key, metadata) {
		names = names[1:]
	}
	// With both, it is a restore in a copy, or a copy of a restore.
	for _, name := range names {
		t, err := time.Parse(time.RFC3339Nano, metadata[name])
		if err == nil && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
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

// NotReplayed is the Deletion.Replayed of one that no entry of the copy stands for.
const NotReplayed = "none"

// Deletion is one delete in the source.
type Deletion struct {
	Time time.Time `json:"time"`
	// After is the newest version before it. It is zero if there was none.
	After Version `json:"after,omitzero"`
	// Replayed names the delete in the copy, once that is known: its marker's ID, or on
	// a store without markers its stored time. Only a file's last deletions get one.
	Replayed string `json:"replayed,omitempty"`
}

// Is reports whether both are one delete in the source.
func (d Deletion) Is(other Deletion) bool { return d.After.Is(other.After) && d.Time.Equal(other.Time) }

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

// Merge returns the deletions of two records, oldest first. Of one that both have,
// the other's counts if it names the replayed delete.
func (d Deletions) Merge(other Deletions) Deletions {
	all := slices.Clone(d)
	matched := make([]bool, len(d))
next:
	for _, deletion := range other {
		for i := range d {
			if !matched[i] && d[i].Is(deletion) {
				matched[i] = true
				all[i].Replayed = cmp.Or(deletion.Replayed, d[i].Replayed)
				continue next
			}
		}
		all = append(all, deletion)
	}
	slices.SortStableFunc(all, func(a, b Deletion) int { return a.Time.Compare(b.Time) })
	return all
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
		(len(r.UpTo) == 0 || (len(other.UpTo) > 0 && bytes.Compare(other.UpTo, r.UpTo) <= 0))
}
