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

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/patch"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// maxText is the largest file whose lines are compared. Both sides are held in memory.
const maxText = 256 << 20

// fileSide is one side of the diff of a file.
type fileSide struct {
	path vfs.Path
	// id is empty for what the path shows.
	id string
}

// content is what a side holds.
type content struct {
	exists bool
	label  string
	sum    [sha256.Size]byte
	// text is all of the file, unless it is large or binary.
	text          strings.Builder
	large, binary bool
}

// Write holds the file for as long as it may be text.
func (c *content) Write(p []byte) (int, error) {
	c.large = c.large || c.text.Len()+len(p) > maxText
	c.binary = c.binary || bytes.IndexByte(p, 0) >= 0
	if c.large || c.binary {
		c.text.Reset()
		return len(p), nil
	}
	return c.text.Write(p)
}

func (s fileSide) read(ctx context.Context, e *cli.Env) (*content, error) {
	c := &content{exists: true, label: ui.SafeURL(s.path.String())}
	var version vfs.ReadOption
	if s.id != "" {
		version = vfs.WithVersion(s.id)
		c.label += "\tversion " + ui.Printable(s.id)
	}
	file, err := s.path.Open(ctx, version)
	switch {
	case err != nil && s.id != "":
		return nil, e.WhyMissing(ctx, cli.Found(s.path), err, cli.Wanted{Version: s.id})
	case errors.Is(err, fs.ErrNotExist):
		return &content{label: "/dev/null"}, nil // as patch expects
	case err != nil:
		return nil, err
	}
	defer file.Close()
	c.large = file.Info().Size > maxText
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(sum, c), file)
	sum.Sum(c.sum[:0])
	c.binary = c.binary || !utf8.ValidString(c.text.String())
	return c, err
}

// compareFiles reads a file on both sides, and finds how its lines differ.
func (w *diff) compareFiles(ctx context.Context, e *cli.Env, n *diffCounts) error {
	switch {
	case w.first.Folder || w.second.Folder:
		return result.Usagef("diff compares two trees or two files, not one of each; name the file on both sides")
	case w.options.History || w.shared.HasPatterns() || w.shared.IsPart():
		return result.Usagef("--history, patterns and key ranges are for trees; name the folders, and choose a file with --include")
	}
	before, err := fileSide{w.before, w.versions.from}.read(ctx, e)
	if err != nil {
		return err
	}
	after, err := fileSide{w.after, w.versions.to}.read(ctx, e)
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
	case before.sum == after.sum && w.versions.given():
		n.Same = 1
		return nil
	case before.sum == after.sum:
		return w.compareProperties(ctx, e, n)
	}
	n.count(found.Kind)
	switch {
	case before.large || after.large:
		e.Note("lines-not-compared", "the lines of a file over %s are not compared; verso cat gives each side.", ui.Size(maxText))
	case before.binary || after.binary:
		e.Note("lines-not-compared", "this is not UTF-8 text, so its lines are not compared; verso cat gives each side.")
	default:
		n.Patch = patch.Unified(before.label, after.label, before.text.String(), after.text.String())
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
