package copies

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

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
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

func readContent(ctx context.Context, p vfs.Path) (content, error) {
	file, err := p.Open(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return content{label: "/dev/null"}, nil // as patch expects
	}
	if err != nil {
		return content{}, err
	}
	defer file.Close()
	c := content{exists: true, label: ui.SafeURL(p.String())}
	if c.start, err = io.ReadAll(io.LimitReader(file, maxText+1)); err != nil {
		return c, err
	}
	rest := sha256.New()
	_, err = io.Copy(rest, file)
	rest.Sum(c.sum[:0])
	return c, err
}

func (c content) isText() bool { return utf8.Valid(c.start) && !bytes.Contains(c.start, []byte{0}) }

// compareFiles reads a file on both sides, and finds how its lines differ.
func (w *diff) compareFiles(ctx context.Context, e *cli.Env, n *diffCounts) error {
	switch {
	case w.first.Folder || w.second.Folder:
		return result.Usagef("diff compares two trees or two files, not one of each; name the file on both sides")
	case w.options.History || w.shared.HasPatterns() || w.shared.IsPart():
		return result.Usagef("--history, patterns and key ranges are for trees; name the folders, and choose a file with --include")
	}
	before, err := readContent(ctx, w.before)
	if err != nil {
		return err
	}
	after, err := readContent(ctx, w.after)
	if err != nil {
		return err
	}
	found := vfs.Difference{Name: w.second.Base(), Kind: vfs.DiffChanged}
	switch {
	case !before.exists && !after.exists:
		return result.NotFoundf("the file exists on neither side; verso versions shows its history")
	case !before.exists:
		found.Kind = vfs.DiffAdded
	case !after.exists:
		found.Kind = vfs.DiffRemoved
	case before.sum == after.sum && bytes.Equal(before.start, after.start):
		return w.compareProperties(ctx, e, n)
	}
	n.count(found.Kind)
	switch {
	case max(len(before.start), len(after.start)) > maxText:
		e.Note("lines-not-compared", "the lines of a file over %s are not compared; verso cat gives each side.", ui.Size(maxText))
	case !before.isText() || !after.isText():
		e.Note("lines-not-compared", "this is not UTF-8 text, so its lines are not compared; verso cat gives each side.")
	default:
		n.Patch = udiff.Unified(before.label, after.label, string(before.start), string(after.start))
	}
	if e.Out.JSON || n.Patch == "" {
		printDifference(e.Out, w.second.URL, found, false)
	}
	return nil
}

// compareProperties is for two files that have the same bytes.
func (w *diff) compareProperties(ctx context.Context, e *cli.Env, n *diffCounts) error {
	names, err := vfs.DiffProperties(ctx, w.before, w.after)
	switch {
	case errors.Is(err, fs.ErrInvalid), err != nil && w.options.Checksum:
		return err
	case len(names) == 0 || !w.options.Checksum:
		n.Same = 1
		return nil
	}
	found := vfs.Difference{Name: w.second.Base(), Kind: vfs.DiffChanged, Reason: "these properties differ: " + strings.Join(names, ", ")}
	n.count(found.Kind)
	printDifference(e.Out, w.second.URL, found, true)
	return nil
}
