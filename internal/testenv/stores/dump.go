package stores

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs"
)

// Entry is a version, a delete marker or a snapshot, as a store's own dump shows it.
type Entry struct {
	// Tag tells entries apart, which IDs do not: null is reused, and Azure gives a
	// blob its ID late. It is empty for an entry that the model has made.
	Tag                       string
	ID, Data                  string
	Current, Marker, Snapshot bool
	Written, replaced         time.Time // replaced is set only where the store records it
	Lock                      vfs.Lock
}

func tagNull(e Entry) Entry {
	if e.Null() {
		e.Tag += brief(e.Data) + strconv.FormatInt(e.Written.UnixNano(), 10)
	}
	return e
}

func (e Entry) Null() bool { return e.ID == vfs.NullVersion }

// UndatedNull reports whether versitygw may have no time for e.
func (e Entry) UndatedNull() bool { return e.Null() && (e.Marker || !e.Current) }

func (e Entry) Locked(bypass bool) bool {
	bypassed := bypass && e.Lock.Mode == vfs.Governance
	return e.Lock.LegalHold || (e.Lock.RetainUntil.After(time.Now()) && !bypassed)
}

func (e Entry) String() string {
	text := e.ID + "=" + brief(e.Data)
	for _, flag := range []struct {
		set  bool
		name string
	}{{e.Marker, "marker"}, {e.Snapshot, "(snapshot)"}, {e.Current, "*"}, {e.Lock.LegalHold, "(held)"}, {e.Lock.Mode != "", "(" + string(e.Lock.Mode) + ")"}} {
		if flag.set {
			text += flag.name
		}
	}
	return text
}

// brief keeps a large file's content from filling a message.
func brief(data string) string {
	if len(data) <= 200 {
		return data
	}
	return fmt.Sprintf("%.20s...(%d bytes, %08x)", data, len(data), crc32.ChecksumIEEE([]byte(data)))
}

// History is a file's entries, newest first, and then its snapshots. It is never changed in place.
type History []Entry

// View is what a reader sees. No file is empty, so "" means that it is missing.
func (h History) View() string {
	if len(h) > 0 && h[0].Current {
		return h[0].Data
	}
	return ""
}

func (h History) Has(tag string) bool {
	return slices.ContainsFunc(h, func(e Entry) bool { return e.Tag == tag })
}

func (h History) Without(goes func(Entry) bool) History {
	return slices.DeleteFunc(slices.Clone(h), goes)
}

// ReplacedAt is when h[i] stopped being current, or zero if nothing tells.
func (h History) ReplacedAt(i int) time.Time {
	if h[i].replaced.IsZero() && i > 0 {
		return h[i-1].Written
	}
	return h[i].replaced
}

// DeletedAt is the time of the delete that hid the data. Further markers do not change it.
func (h History) DeletedAt() time.Time {
	at := h[0].replaced
	for i := 0; i < len(h) && h[i].Marker; i++ {
		at = h[i].Written
	}
	return at
}

// ViewAt is what a view of the past shows for the time when was[i] was written,
// once only h is left of was.
func (h History) ViewAt(was History, i int) string {
	for _, e := range was[i:] {
		if h.Has(e.Tag) {
			return e.Data
		}
	}
	return ""
}

func (h History) HasData() bool {
	return slices.ContainsFunc(h, func(e Entry) bool { return !e.Marker })
}

// State is all that a store holds, by key.
type State map[string]History

// Below returns the keys that start with prefix, without it.
func (s State) Below(prefix string) State {
	below := State{}
	for key, history := range s {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			below[name] = history
		}
	}
	return below
}

// Live returns the content of each file that a reader sees.
func (s State) Live() map[string]string {
	files := map[string]string{}
	for key, history := range s {
		for _, e := range history {
			if e.Current && !e.Marker {
				files[key] = e.Data
			}
		}
	}
	return files
}

// Lines has a line for each entry, in order: its key, and "(marker)" if it is one.
func (s State) Lines() (lines []string) {
	for _, key := range KeysOf(s) {
		for _, e := range s[key] {
			if e.Marker {
				lines = append(lines, key+" (marker)")
			} else {
				lines = append(lines, key)
			}
		}
	}
	return lines
}

func KeysOf(states ...State) []string {
	var keys []string
	for _, s := range states {
		keys = slices.AppendSeq(keys, maps.Keys(s))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s State) String() string {
	var b strings.Builder
	for _, key := range KeysOf(s) {
		fmt.Fprintf(&b, "\n\t%q: %v", key, s[key])
	}
	return b.String()
}
