package result

import (
	"fmt"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// Code names a kind of note, in lower-case words with hyphens. Programs may rely
// on it, while a note's text may change.
type Code string

// UnmatchedPattern is the note that holds for a sum of shards only if each has it.
const UnmatchedPattern Code = "unmatched-pattern"

// Note is a warning that a program should learn too.
type Note struct {
	Code Code
	Text string
}

// Note adds a note.
func (r *Result) Note(code Code, format string, args ...any) {
	r.Notes = append(r.Notes, ui.OneLine(fmt.Sprintf(format, args...)))
	r.NoteCodes = append(r.NoteCodes, code)
}

// Shared is a note, and the indexes of the parts that have it.
type Shared struct {
	Note
	Parts []int
}

// Share lists each different note of some parts once. A part may be nil.
func Share(parts []*Result, notesOf func(*Result) []Note) []*Shared {
	var all []*Shared
	known := map[Note]*Shared{}
	for i, part := range parts {
		if part == nil {
			continue
		}
		for _, note := range notesOf(part) {
			if known[note] == nil {
				known[note] = &Shared{Note: note}
				all = append(all, known[note])
			}
			known[note].Parts = append(known[note].Parts, i)
		}
	}
	return all
}

// CodedNotes pairs the notes with their codes. A decoded result may lack those.
func (r *Result) CodedNotes() []Note {
	notes := make([]Note, len(r.Notes))
	for i, text := range r.Notes {
		notes[i] = Note{"other", text}
		if i < len(r.NoteCodes) {
			notes[i].Code = r.NoteCodes[i]
		}
	}
	return notes
}
