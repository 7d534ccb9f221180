package history

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

const barWidth = 20

func (d *measured) Print(p *ui.Printer, _ *result.Result) {
	if p.JSON {
		d.printEntries(p)
		return
	}
	switch {
	case d.totalsOnly:
		d.printTotals(p)
	case len(d.rows) > 0:
		d.printTable(p)
		d.printTotals(p)
	case d.empty != "":
		p.Printf("%s", d.empty)
	}
	d.Usage.Uploads.print(p)
	if d.Usage.FreeWith != "" {
		d.printHidden(p)
	}
}

func (d *measured) printEntries(p *ui.Printer) {
	p.BeginEntries()
	if d.totalsOnly {
		return
	}
	for _, f := range d.all.Folders {
		p.Entry(folderEntry{result.Entry{URL: d.urlOf(f.Name), Name: f.Name, Type: "folder"}, f.Footprint})
	}
}

func (d *measured) urlOf(folder string) string {
	switch {
	case d.urls != nil:
		return d.urls[folder]
	case folder == "":
		return d.tree.URL
	}
	return d.tree.ChildURL(folder)
}

func (d *measured) printTable(p *ui.Printer) {
	row := func(f vfs.Footprint, bar, name string) {
		p.Printf("%10s  %10s  %10s  %-*s  %s", sizeCell(f.Live), sizeCell(f.Old), sizeCell(f.Deleted), barWidth, bar, name)
	}
	p.Printf("%10s  %10s  %10s", "█ live", "▒ old", "░ deleted")
	scale := stored(d.rows[0].Footprint)
	for _, f := range d.rows {
		row(f.Footprint, drawBar(f.Footprint, scale), ui.Printable(cmp.Or(f.Name, "(files at the top)")))
	}
	if d.rest != nil {
		row(*d.rest, "", "(the other folders)")
	}
	p.Printf("")
}

// sizeCell is a tally's size for a column.
func sizeCell(t vfs.Tally) string {
	switch {
	case t.Unsized == 0:
		return ui.Size(t.Bytes)
	case t.Bytes == 0:
		return ui.UnknownSize
	}
	return ">" + ui.Size(t.Bytes)
}

// drawBar gives each part that is not empty at least one cell.
func drawBar(f vfs.Footprint, scale int64) string {
	part := func(cell string, bytes int64) string {
		if bytes <= 0 {
			return ""
		}
		cells := int(float64(bytes) / float64(scale) * (barWidth - 2))
		return strings.Repeat(cell, max(cells, 1))
	}
	return part("█", f.Live.Bytes) + part("▒", f.Old.Bytes) + part("░", f.Deleted.Bytes)
}

func (d *measured) printTotals(p *ui.Printer) {
	u := d.Usage
	p.Printf("Live:     %s, %s", ui.Counted(u.Live.Files, "file"), ui.SizeOf(u.Live))
	p.Printf("Old:      %s", ui.Versions(u.Old))
	p.Printf("Deleted:  %s", ui.Versions(u.Deleted))
}

func (d *measured) printHidden(p *ui.Printer) {
	u := d.Usage
	hidden := sumSizes(u.Old, u.Deleted)
	line := "Hidden: " + ui.SizeOf(hidden)
	if all := stored(u.Footprint); all > 0 && hidden.Unsized+u.Live.Unsized == 0 {
		line += fmt.Sprintf(", %.0f%% of what is stored", 100*float64(u.HiddenBytes)/float64(all))
	}
	if !u.LastHidden.IsZero() {
		line += ", replaced or deleted " + p.Span(u.FirstHidden, u.LastHidden)
	}
	p.Printf("\n%s.", line)
	if d.recent != "" {
		p.Printf("%s", d.recent)
	}
	p.Printf("Each command below is a dry run without --yes.")
	also := ""
	if d.freeDeleted != "" {
		also = "that and "
		p.Printf("To free what deleted files left behind:\n  %s", d.freeDeleted)
	}
	if d.freeOld != "" {
		p.Printf("To free %sthe old versions of live files:\n  %s", also, d.freeOld)
	}
}
