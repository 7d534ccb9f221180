package files

import (
	"maps"
	"slices"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

const unknown = "unknown"

// described is the details of stat.
type described struct {
	// File is the version that was described.
	File *fileFacts `json:"file,omitempty"`
	// HasLocks says whether a bucket's versions can be locked. It is missing if that could not be read.
	HasLocks *bool `json:"hasLocks,omitempty"`

	now time.Time
}

// fileFacts has no Current and no Lock where those could not be read.
type fileFacts struct {
	VersionID    string            `json:"versionId"`
	Current      *bool             `json:"current,omitempty"`
	Size         int64             `json:"size"`
	ModTime      time.Time         `json:"modTime"`
	Replaced     time.Time         `json:"replaced,omitzero"`
	ETag         string            `json:"etag,omitempty"`
	Checksums    vfs.Checksums     `json:"checksums,omitzero"`
	ContentType  string            `json:"contentType,omitempty"`
	Headers      vfs.Headers       `json:"headers,omitzero"`
	Metadata     map[string]string `json:"metadata,omitempty"`
	Tags         map[string]string `json:"tags,omitempty"`
	TagsUnknown  bool              `json:"tagsUnknown,omitempty"`
	StorageClass string            `json:"storageClass,omitempty"`
	Encryption   string            `json:"encryption,omitempty"`
	KMSKey       string            `json:"kmsKey,omitempty"`
	Lock         *vfs.Lock         `json:"lock,omitempty"`
}

func factsOf(info vfs.Info) *fileFacts {
	return &fileFacts{
		VersionID:    info.VersionID,
		Size:         info.Size,
		ModTime:      info.ModTime.UTC(),
		ETag:         info.ETag,
		Checksums:    info.Checksums,
		ContentType:  info.ContentType,
		Headers:      info.Headers,
		Metadata:     info.Metadata,
		Tags:         info.Tags,
		StorageClass: info.StorageClass,
		Encryption:   string(info.Encryption),
		KMSKey:       info.KMSKey,
	}
}

func (f *fileFacts) setCurrent(current bool) { f.Current = &current }

// sheet is rows of a label and a value.
type sheet [][]string

// add leaves out a row without a value.
func (s *sheet) add(label, value string) {
	if value != "" {
		*s = append(*s, []string{label, ui.OneLine(value)})
	}
}

func (s *sheet) addPairs(label string, pairs map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		s.add(label, name+"="+pairs[name])
	}
}

var fates = map[result.Fate]string{
	result.FateKept:    "kept: what is removed or replaced stays as an old version",
	result.FateLost:    "not kept: what is removed or replaced can be gone for good",
	result.FateUnknown: unknown,
}

func (d *described) Print(p *ui.Printer, r *result.Result) {
	var rows sheet
	switch {
	case d.File != nil:
		d.File.addContent(&rows, p)
		d.File.addProperties(&rows)
		d.File.addProtection(&rows, p, d.now)
	case d.HasLocks == nil:
		rows.add("Locks", unknown)
	case *d.HasLocks:
		rows.add("Locks", "versions can be locked")
	default:
		rows.add("Locks", "versions cannot be locked")
	}
	rows.add("History", fates[r.History])
	p.Printf("%s", r.URL)
	p.Table(slices.Values(rows))
}

func (f *fileFacts) addContent(rows *sheet, p *ui.Printer) {
	version := f.VersionID
	switch {
	case f.Current == nil:
	case *f.Current:
		version += " (current)"
	default:
		version += " (old)"
	}
	rows.add("Version", version)
	size := ui.Size(f.Size)
	if f.Size >= 1024 {
		size += " (" + ui.Counted(f.Size, "byte") + ")"
	}
	rows.add("Size", size)
	rows.add("Written", p.Stamp(f.ModTime))
	if !f.Replaced.IsZero() {
		rows.add("Replaced", p.Stamp(f.Replaced))
	}
	rows.add("ETag", f.ETag)
	rows.add("MD5", f.Checksums.MD5)
	rows.add("CRC32", f.Checksums.CRC32)
	rows.add("CRC32C", f.Checksums.CRC32C)
	rows.add("CRC64NVME", f.Checksums.CRC64NVME)
	rows.add("SHA-1", f.Checksums.SHA1)
	rows.add("SHA-256", f.Checksums.SHA256)
}

func (f *fileFacts) addProperties(rows *sheet) {
	rows.add("Content-Type", f.ContentType)
	rows.add("Cache-Control", f.Headers.CacheControl)
	rows.add("Content-Disposition", f.Headers.ContentDisposition)
	rows.add("Content-Encoding", f.Headers.ContentEncoding)
	rows.add("Content-Language", f.Headers.ContentLanguage)
	rows.add("Expires", f.Headers.Expires)
	rows.add("Redirect", f.Headers.WebsiteRedirect)
	rows.addPairs("Metadata", f.Metadata)
	rows.addPairs("Tag", f.Tags)
	if f.TagsUnknown {
		rows.add("Tags", unknown)
	}
	rows.add("Storage class", f.StorageClass)
}

var encryptions = map[string]string{
	"":               "none that the store tells of",
	"builtin":        "the store's own, as for all its data",
	"store-key":      "with the store's keys",
	"user-key":       "with a KMS key",
	"user-key-twice": "twice, with a KMS key",
}

func (f *fileFacts) addProtection(rows *sheet, p *ui.Printer, now time.Time) {
	rows.add("Encryption", encryptions[f.Encryption])
	rows.add("KMS key", f.KMSKey)
	if f.Lock == nil {
		rows.add("Lock", unknown)
		return
	}
	rows.add("Lock", p.Lock(*f.Lock, now))
}
