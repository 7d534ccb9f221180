package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs"
)

// Stamp writes a time that --at accepts.
func (p *Printer) Stamp(t time.Time) string { return t.In(p.terminal.Zone).Format(time.RFC3339) }

// Minute writes a time for a table.
func (p *Printer) Minute(t time.Time) string { return t.In(p.terminal.Zone).Format("2006-01-02 15:04") }

// Span writes "at" or "from" and "to".
func (p *Printer) Span(first, last time.Time) string {
	if p.Stamp(first) == p.Stamp(last) {
		return "at " + p.Stamp(last)
	}
	return "from " + p.Stamp(first) + " to " + p.Stamp(last)
}

// Deletion is the end of a line about a file that was deleted at t. It is empty without a time.
func (p *Printer) Deletion(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return ", deleted " + p.Stamp(t)
}

// Version writes the line of a version, a delete marker or an upload.
func (p *Printer) Version(v vfs.Version, name string) string {
	content := Size(v.Size)
	if v.SizeUnknown {
		content = UnknownSize
	}
	kind := ""
	switch {
	case v.DeleteMarker:
		content = "deleted"
	case v.Snapshot:
		kind = "  (snapshot)"
	case v.Upload:
		kind = "  (unfinished upload)"
	}
	// It is rounded up, so that --at with the time shown finds the version.
	when := v.ModTime.Add(time.Millisecond - 1).In(p.terminal.Zone).Format("2006-01-02T15:04:05.000Z07:00")
	return fmt.Sprintf("%s  %10s  %s  %s%s", when, content, Printable(cmp.Or(v.ID, "-")), Printable(name), kind)
}

// Lock says what protects a version at the time now.
func (p *Printer) Lock(lock vfs.Lock, now time.Time) string {
	var parts []string
	if lock.RetainUntil.After(now) {
		mode := ""
		if lock.Mode != "" {
			mode = " in " + string(lock.Mode) + " mode"
		}
		parts = append(parts, "locked"+mode+" until "+p.Stamp(lock.RetainUntil))
	}
	if lock.LegalHold {
		parts = append(parts, "under a legal hold")
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", and ")
	case lock.RetainUntil.IsZero():
		return "not locked"
	}
	return "not locked; its retention ended at " + p.Stamp(lock.RetainUntil)
}
