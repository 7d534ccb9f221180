package sweep

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

const sampleFiles = 20

// Sample holds the first files, by key, that a dry run would change.
type Sample struct {
	// Tree is what the names start from.
	Tree cli.Target
	// Versions has each file shown with how many of its versions are meant.
	Versions bool
	// Undeletes has each file shown with the time of its deletion.
	Undeletes bool

	files []sampled
	// more counts the files, or the uploads, that are left out.
	more int64
}

type sampled struct {
	key  string
	path vfs.Path
	change
	// when is the deletion of a restored version, or the last activity of an upload.
	when time.Time
}

// verbs has the outcomes that are changes, as a dry run words them.
var verbs = map[vfs.Outcome]string{vfs.Removed: "remove", vfs.Restored: "restore", vfs.Copied: "copy"}

func (s *Sample) add(e vfs.Event) {
	verb := verbs[e.Outcome]
	if verb == "" {
		return
	}
	key := cli.KeyOf(e.Version.Path)
	i, found := slices.BinarySearchFunc(s.files, key, func(f sampled, key string) int { return cmp.Compare(f.key, key) })
	if i == sampleFiles {
		return
	}
	if !found {
		kept := s.files[:min(len(s.files), sampleFiles-1)]
		s.files = slices.Insert(kept, i, sampled{key: key, path: e.Version.Path, change: change{verb: verb}})
	}
	f := &s.files[i]
	// What is written to a file says more than what is removed to make way.
	if verb != f.verb && e.Outcome != vfs.Removed {
		f.change = change{verb: verb}
	}
	if verb == f.verb {
		f.count(e.Version)
	}
}

func (f *sampled) count(v vfs.Version) {
	switch {
	case v.DeleteMarker:
		f.tally.Markers++
		return
	case v.Upload:
		f.tally.Uploads++
		if v.ModTime.After(f.when) {
			f.when = v.ModTime
		}
	default:
		f.tally.Versions++
		f.when = v.Replaced
	}
	f.tally.Bytes += v.Size
	if v.SizeUnknown {
		f.tally.Unsized++
	}
}

// End takes the tallies of all that the sample was drawn from.
func (s *Sample) End(changed ...vfs.Tally) {
	if len(s.files) < sampleFiles {
		return
	}
	for _, t := range changed {
		s.more += t.Files + t.Uploads
	}
	for _, f := range s.files {
		if f.tally.Uploads > 0 {
			s.more -= f.tally.Uploads
		} else if !vfs.IsFolder(f.path) {
			s.more--
		}
	}
}

// Print prints a line for each file, and an empty one after them.
func (s *Sample) Print(p *ui.Printer) {
	if len(s.files) == 0 {
		return
	}
	noun := "more file"
	for _, f := range s.files {
		name := ui.Printable(s.Tree.NameOf(f.path))
		size := ui.SizeOf(f.tally)
		switch {
		case f.tally.Uploads > 0:
			noun = "more upload"
			p.Printf("would abort %s to %s (%s), idle since %s", ui.Entries(f.tally), name, size, p.Stamp(f.when))
		case s.Versions:
			p.Printf("would %s %s of %s (%s)", f.verb, ui.Entries(f.tally), name, size)
		case s.Undeletes:
			p.Printf("would %s %s (%s)%s", f.verb, name, size, p.Deletion(f.when))
		default:
			p.Printf("would %s %s (%s)", f.verb, name, size)
		}
	}
	if s.more > 0 {
		p.Printf("... and %s; --list prints every entry", ui.Counted(s.more, noun))
	}
	p.Printf("")
}

// list prints one entry for --list.
func (s *Sample) list(p *ui.Printer, event vfs.Event, dryRun bool) {
	if event.Outcome == vfs.Kept {
		return
	}
	e := s.Tree.VersionEntry(event.Version)
	e.Outcome = event.Outcome
	e.DryRun = dryRun
	if s.Undeletes {
		e.DeletedAt = event.Version.Replaced.UTC()
	}
	if p.JSON {
		p.Entry(e)
		return
	}
	word := string(e.Outcome)
	switch {
	case e.Outcome == vfs.HeldBack:
		word = "held back"
	case e.Outcome == vfs.ChangedSince:
		word = "changed since"
	case dryRun && verbs[e.Outcome] != "":
		word = "would " + verbs[e.Outcome]
	}
	p.Printf("%-13s %s%s", word, p.Version(event.Version, e.Name), p.Deletion(e.DeletedAt))
}
