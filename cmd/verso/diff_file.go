package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/versofs/versofs/vfs"
)

// maxText is the largest file whose lines are compared.
const maxText = 1 << 20

// content is one side of the diff of a file.
type content struct {
	exists bool
	label  string
	// start is all of a file of up to maxText bytes, and sum is the hash of the rest.
	start []byte
	sum   [sha256.Size]byte
}

func readContent(ctx context.Context, p vfs.Path) (c content, err error) {
	file, err := p.Open(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		c.label = "/dev/null" // as patch expects
		return c, nil
	} else if err != nil {
		return c, err
	}
	defer file.Close()
	c.exists, c.label = true, safeURL(p.String())
	if c.start, err = io.ReadAll(io.LimitReader(file, maxText+1)); err != nil {
		return c, err
	}
	rest := sha256.New()
	_, err = io.Copy(rest, file)
	rest.Sum(c.sum[:0])
	return c, err
}

func (c content) isText() bool { return utf8.Valid(c.start) && !bytes.Contains(c.start, []byte{0}) }

// diffFile reads a file on both sides, and shows how its lines differ.
func (a *app) diffFile(ctx context.Context, c comparison) error {
	before, err := readContent(ctx, c.before)
	if err != nil {
		return err
	}
	after, err := readContent(ctx, c.after)
	if err != nil {
		return err
	}
	n, kind := a.result.Diff, vfs.DiffChanged
	switch {
	case !before.exists && !after.exists:
		return failf(kindNotFound, "the file exists on neither side; verso versions shows its history")
	case !before.exists:
		n.Added, kind = 1, vfs.DiffAdded
	case !after.exists:
		n.Removed, kind = 1, vfs.DiffRemoved
	case before.sum == after.sum && bytes.Equal(before.start, after.start):
		return a.diffProperties(ctx, c)
	default:
		n.Changed = 1
	}
	var note string
	switch {
	case max(len(before.start), len(after.start)) > maxText:
		note = "the lines of a file over " + size(maxText) + " are not compared; verso cat gives each side."
	case !before.isText() || !after.isText():
		note = "this is not UTF-8 text, so its lines are not compared; verso cat gives each side."
	default:
		n.Patch = udiff.Unified(before.label, after.label, string(before.start), string(after.start))
	}
	switch name := c.second.Base(); {
	case a.json:
		a.printEntry(entryJSON{URL: c.second.url, Name: name, Type: "file", Change: kind})
	case n.Patch == "":
		a.printf("%s\t%s", diffLetters[kind], printable(name))
	default:
		a.printPatch(n.Patch)
	}
	a.warnOf(note)
	return a.endDiff(c, n)
}

// diffProperties ends the diff of two files that have the same bytes.
func (a *app) diffProperties(ctx context.Context, c comparison) error {
	n := a.result.Diff
	names, err := vfs.DiffProperties(ctx, c.before, c.after)
	switch {
	case errors.Is(err, fs.ErrInvalid), err != nil && c.opts.Checksum:
		return err
	case len(names) == 0 || !c.opts.Checksum:
		n.Same = 1
		return a.endDiff(c, n)
	}
	n.Changed = 1
	name, detail := c.second.Base(), "these properties differ: "+strings.Join(names, ", ")
	if a.json {
		a.printEntry(entryJSON{URL: c.second.url, Name: name, Type: "file", Change: vfs.DiffChanged, Detail: detail})
	} else {
		a.printf("%s\t%s", diffLetters[vfs.DiffChanged], printable(name))
		a.notef("  %s", detail)
	}
	return a.endDiff(c, n)
}

// printPatch escapes all that a terminal would act on, but for tabs and the ends of lines.
func (a *app) printPatch(patch string) {
	for line := range strings.Lines(patch) {
		text, end := strings.TrimSuffix(line, "\n"), ""
		if bare, crlf := strings.CutSuffix(text, "\r"); crlf && a.columns(a.stdout) == 0 {
			text, end = bare, "\r" // on a terminal it is shown, or a line would differ invisibly
		}
		cells := strings.Split(text, "\t")
		for i := range cells {
			cells[i] = oneLine(cells[i])
		}
		a.printf("%s%s", strings.Join(cells, "\t"), end)
	}
}
