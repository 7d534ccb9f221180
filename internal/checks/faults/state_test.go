package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs"
)

// entry is a version, a delete marker or a snapshot, as a store's own dump shows it.
type entry struct {
	// tag tells entries apart, which IDs do not: null is reused, and Azure gives a
	// blob its ID late. It is empty for an entry that the model has made.
	tag                       string
	id, data                  string
	current, marker, snapshot bool
	written, replaced         time.Time // replaced is set only where the store records it
	lock                      vfs.Lock
}

func (e entry) null() bool { return e.id == vfs.NullVersion }

func (e entry) locked(bypass bool) bool {
	return e.lock.LegalHold || e.lock.RetainUntil.After(time.Now()) && (!bypass || e.lock.Mode != vfs.Governance)
}

func (e entry) String() string {
	text := e.id + "=" + e.data
	for _, flag := range []struct {
		set  bool
		name string
	}{{e.marker, "marker"}, {e.snapshot, "(snapshot)"}, {e.current, "*"}, {e.lock.LegalHold, "(held)"}, {e.lock.Mode != "", "(" + string(e.lock.Mode) + ")"}} {
		if flag.set {
			text += flag.name
		}
	}
	return text
}

// history is a file's entries, newest first, and then its snapshots. It is never changed in place.
type history []entry

// view is what a reader sees. No file is empty, so "" means that it is missing.
func (h history) view() string {
	if len(h) > 0 && h[0].current {
		return h[0].data
	}
	return ""
}

func (h history) has(tag string) bool {
	return slices.ContainsFunc(h, func(e entry) bool { return e.tag == tag })
}

func (h history) without(goes func(entry) bool) history {
	return slices.DeleteFunc(slices.Clone(h), goes)
}

// replacedAt is when h[i] stopped being current, or zero if nothing tells.
func (h history) replacedAt(i int) time.Time {
	if h[i].replaced.IsZero() && i > 0 {
		return h[i-1].written
	}
	return h[i].replaced
}

// deletedAt is the time of the delete that hid the data. Further markers do not change it.
func (h history) deletedAt() time.Time {
	at := h[0].replaced
	for i := 0; i < len(h) && h[i].marker; i++ {
		at = h[i].written
	}
	return at
}

// viewAt is what a view of the past shows for the time when was[i] was written,
// once only h is left of was.
func (h history) viewAt(was history, i int) string {
	for _, e := range was[i:] {
		if h.has(e.tag) {
			return e.data
		}
	}
	return ""
}

func (h history) hasData() bool {
	return slices.ContainsFunc(h, func(e entry) bool { return !e.marker })
}

// state is all that a store holds, by key.
type state map[string]history

func keysOf(states ...state) []string {
	var keys []string
	for _, s := range states {
		keys = slices.AppendSeq(keys, maps.Keys(s))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s state) String() string {
	var b strings.Builder
	for _, key := range keysOf(s) {
		fmt.Fprintf(&b, "\n\t%q: %v", key, s[key])
	}
	return b.String()
}

// failure is the kind of an operation's error.
type failure string

const (
	none     failure = "nil"
	notExist failure = "not-exist"
	exists   failure = "exists"
	locked   failure = "locked"
	conflict failure = "conflict"
	invalid  failure = "invalid"
	broken   failure = "another error"
)

// and is the kind of an error for two entries.
func (f failure) and(other failure) failure {
	if f == none || f == locked && other != none || other == conflict {
		return other
	}
	return f
}
