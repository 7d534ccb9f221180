package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
	"unicode/utf16"

	"github.com/versofs/versofs/vfs"
)

// result is the object that --json prints. Programs rely on its names, and on
// those below it: testdata/json.txt records them.
type result struct {
	// Entries is never filled: printEntry streams them ahead of the other fields.
	Entries    []entryJSON `json:"entries,omitempty"`
	Command    string      `json:"command"`
	URL        string      `json:"url,omitempty"`
	Target     string      `json:"target,omitempty"`
	ExitStatus int         `json:"exitStatus"`
	Error      *errorJSON  `json:"error,omitempty"`
	Notes      []string    `json:"notes,omitempty"`
	Time       time.Time   `json:"time,omitzero"`
	GoAhead    string      `json:"goAhead,omitempty"`
	Shard      *shardJSON  `json:"shard,omitempty"`
	Job        *jobJSON    `json:"job,omitempty"`
	Sum        *sumJSON    `json:"sum,omitempty"`
	Probes     *probesJSON `json:"probes,omitempty"`
	*boundsFile

	*vfs.Report
	History     fate          `json:"history,omitempty"`
	Copy        *copyJSON     `json:"copy,omitempty"`
	Sync        *syncJSON     `json:"sync,omitempty"`
	Diff        *diffJSON     `json:"diff,omitempty"`
	Link        *linkJSON     `json:"link,omitempty"`
	Written     *int64        `json:"written,omitempty"`
	Backups     *backupCounts `json:"backups,omitempty"`
	Ignored     []string      `json:"ignored,omitempty"`
	ByWriteTime bool          `json:"byWriteTime,omitempty"`
	Usage       *usageJSON    `json:"usage,omitempty"`
	Lock        *lockJSON     `json:"lock,omitempty"`

	TargetCounts *targetCounts `json:"targetCounts,omitempty"`
	Targets      []targetJSON  `json:"targets,omitempty"`
}

// fate is what becomes of data that is removed or overwritten.
type fate string

const (
	fateKept    fate = "kept"
	fateLost    fate = "lost"
	fateUnknown fate = "unknown"
)

type errorJSON struct {
	Kind    errorKind `json:"kind"`
	Message string    `json:"message"`
}

// entryJSON is a file, a folder, a version, a delete marker or a backup.
type entryJSON struct {
	URL  string `json:"url"`
	Name string `json:"name"`
	Type string `json:"type"`
	Size *int64 `json:"size,omitempty"`
	// SizeUnknown takes the place of Size.
	SizeUnknown bool         `json:"sizeUnknown,omitempty"`
	ModTime     time.Time    `json:"modTime,omitzero"`
	VersionID   string       `json:"versionId,omitempty"`
	Current     *bool        `json:"current,omitempty"`
	DeletedAt   time.Time    `json:"deletedAt,omitzero"`
	Outcome     vfs.Outcome  `json:"outcome,omitempty"`
	Change      vfs.DiffKind `json:"change,omitempty"`
	Detail      string       `json:"detail,omitempty"`
	*backupJSON
	*vfs.Footprint
}

func (t target) entry(p vfs.Path) entryJSON {
	e := entryJSON{URL: safeURL(p.String()), Name: t.nameOf(p), Type: "file"}
	if vfs.IsFolder(p) {
		e.Type = "folder"
	}
	return e
}

func (t target) versionEntry(v vfs.Version) entryJSON {
	e := t.entry(v.Path)
	e.Type, e.Size, e.ModTime, e.VersionID, e.Current = "version", &v.Size, v.ModTime.UTC(), v.ID, &v.Current
	if v.SizeUnknown {
		e.hideSize()
	}
	if v.DeleteMarker {
		e.Type = "marker"
	} else if v.Snapshot {
		e.Type = "snapshot"
	} else if v.Upload {
		e.Type = "upload"
	}
	return e
}

func (e *entryJSON) hideSize() {
	e.Size = nil
	e.SizeUnknown = true
}

// beginEntries makes the result have an array of entries, even an empty one.
func (a *app) beginEntries() {
	if a.json && a.entries < 0 {
		a.entries = 0
		fmt.Fprint(a.out, `{"entries":[`)
	}
}

// printEntry prints an entry on a line of its own, so that any number fit in memory.
func (a *app) printEntry(e entryJSON) {
	separator := ",\n"
	if a.entries++; a.entries == 1 {
		separator = "\n"
	}
	fmt.Fprintf(a.out, "%s%s", separator, a.encode(e))
}

func (a *app) printResult() {
	object := a.encode(a.result)
	if a.entries >= 0 {
		object = append([]byte("\n],"), bytes.TrimPrefix(object, []byte("{"))...)
	}
	fmt.Fprintf(a.out, "%s\n", object)
}

// encode also escapes the control characters that JSON allows, such as DEL and CSI.
func (a *app) encode(v any) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		a.out.fail(err)
	}
	text := bytes.TrimSpace(buffer.Bytes())
	if isPlain(string(text)) {
		return text
	}
	var safe []byte
	for _, r := range string(text) {
		if strconv.IsGraphic(r) {
			safe = append(safe, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	return safe
}
