package sweep

import (
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// changedSince has the first names of the files that a window's restore leaves to the user.
type changedSince []string

func (c *changedSince) add(tree cli.Target, event vfs.Event) {
	if event.Outcome != vfs.ChangedSince {
		return
	}
	name := tree.NameOf(event.Version.Path)
	i, _ := slices.BinarySearch(*c, name)
	names := slices.Insert(*c, i, name)
	*c = names[:min(len(names), sampleFiles)]
}

func (c changedSince) print(p *ui.Printer, all int64) {
	for _, name := range c {
		p.Printf("  %s", ui.Printable(name))
	}
	if more := all - int64(len(c)); more > 0 && len(c) > 0 {
		p.Printf("  ... and %s more; --list prints every entry", ui.Number(more))
	}
}
