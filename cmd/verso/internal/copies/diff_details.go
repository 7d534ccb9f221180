package copies

import (
	"cmp"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// compared is the details of a diff, or of a sum of its shards.
type compared struct {
	Entries []differenceEntry `json:"entries,omitempty"`
	Diff    *diffCounts       `json:"diff,omitempty"`

	// failed counts the files that could not be read, and failures has the first.
	failed   int64
	failures []vfs.Difference
}

// differenceEntry is a file among the entries of the JSON.
type differenceEntry struct {
	result.Entry
	Change vfs.DiffKind `json:"change,omitempty"`
	Detail string       `json:"detail,omitempty"`
}

// diffCounts counts the files that diff has compared.
type diffCounts struct {
	Same    int64 `json:"same"`
	Added   int64 `json:"added"`
	Changed int64 `json:"changed"`
	Removed int64 `json:"removed"`
	Unknown int64 `json:"unknown"`
	// Patch is the unified diff of one text file.
	Patch string `json:"patch,omitempty"`
}

func (n *diffCounts) different() int64 { return n.Added + n.Changed + n.Removed }

func (n *diffCounts) count(kind vfs.DiffKind) {
	switch kind {
	case vfs.DiffAdded:
		n.Added++
	case vfs.DiffChanged:
		n.Changed++
	case vfs.DiffRemoved:
		n.Removed++
	default:
		n.Unknown++
	}
}

func (d *compared) count(found vfs.Difference) {
	d.Diff.count(found.Kind)
	if found.Err == nil {
		return
	}
	d.failed++
	if len(d.failures) < sampleFailures {
		d.failures = append(d.failures, found)
	}
}

func (d *compared) Findings() int64 {
	if d.Diff == nil {
		return 0
	}
	return d.Diff.different() + d.Diff.Unknown
}

func (d *compared) Add(part *result.Result) {
	d.Diff = cmp.Or(d.Diff, new(diffCounts))
	other, ok := part.Details.(*compared)
	if !ok || other.Diff == nil {
		return
	}
	d.Diff.Same += other.Diff.Same
	d.Diff.Added += other.Diff.Added
	d.Diff.Changed += other.Diff.Changed
	d.Diff.Removed += other.Diff.Removed
	d.Diff.Unknown += other.Diff.Unknown
}

func (d *compared) Conclude(*result.Result, bool) error {
	if *d.Diff == (diffCounts{}) {
		return result.NotFoundf("no shard has compared a file; check the patterns")
	}
	return nil
}

func (d *compared) Print(p *ui.Printer, r *result.Result) {
	n := d.Diff
	if r.Sum != nil {
		p.Printf("Files: %s the same, %s added, %s changed, %s removed, %s not compared.",
			ui.Number(n.Same), ui.Number(n.Added), ui.Number(n.Changed), ui.Number(n.Removed), ui.Number(n.Unknown))
		if d.Findings() > 0 {
			p.Printf("The shards' logs name them.")
		}
		return
	}
	printPatch(p, n.Patch)
	for _, f := range d.failures {
		p.Asidef("  %s: %s", ui.Printable(f.Name), cli.Sentence(f.Err))
	}
	if r.Error == nil && d.Findings() == 0 && !p.JSON {
		p.Asidef("No differences in %s.", ui.Counted(n.Same, "file"))
	}
}

var letters = map[vfs.DiffKind]string{vfs.DiffAdded: "A", vfs.DiffChanged: "M", vfs.DiffRemoved: "D", vfs.DiffUnknown: "?"}

func printDifference(p *ui.Printer, url string, found vfs.Difference, withReason bool) {
	if p.JSON {
		p.Entry(differenceEntry{result.Entry{URL: url, Name: found.Name, Type: "file"}, found.Kind, found.Reason})
		return
	}
	p.Printf("%s\t%s", letters[found.Kind], ui.Printable(found.Name))
	if withReason && found.Reason != "" {
		p.Asidef("  %s", found.Reason)
	}
}

// printPatch escapes all that a terminal would act on, but for tabs and the ends of lines.
func printPatch(p *ui.Printer, patch string) {
	// On a terminal a carriage return is shown, or a line would differ invisibly.
	keepsReturns := !p.OnTerminal()
	for line := range strings.Lines(patch) {
		text := strings.TrimSuffix(line, "\n")
		end := ""
		if bare, found := strings.CutSuffix(text, "\r"); found && keepsReturns {
			text = bare
			end = "\r"
		}
		cells := strings.Split(text, "\t")
		for i := range cells {
			cells[i] = ui.OneLine(cells[i])
		}
		p.Printf("%s%s", strings.Join(cells, "\t"), end)
	}
}
