package copies

import (
	"context"
	"io/fs"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// previous stands for the version before the other side's.
const previous = "previous"

const versionsIfFolder = "a version is one file's, so name a file, or compare the tree with --from TIME"

// versionPair is the IDs of the two sides of one file. An empty one goes by --from or --to.
type versionPair struct{ from, to string }

func (v *versionPair) add(f *cli.Flags) {
	from := cli.Text(&v.from)
	from.Choices = []string{previous}
	f.Var(from, "from-version", "compare the file's version with this `ID`, or with \""+previous+"\" the one before")
	f.Var(cli.Text(&v.to), "to-version", "with its version that has this `ID` (default the current one)")
}

func (v *versionPair) given() bool { return v.from != "" || v.to != "" }

func (w *diff) checkVersions(t cli.Target) error {
	v := w.versions
	switch {
	case v.from != "" && w.from.IsSet(), v.to != "" && w.to.IsSet():
		return result.Usagef("a time and a version each choose a side; keep one for each side")
	case v.to == previous:
		return result.Usagef("only --from-version takes %q; give --to-version an ID that verso versions lists", previous)
	case v.from == previous && w.to.IsSet():
		return result.Usagef("%q counts back from a version; give --to-version in place of --to", previous)
	case w.options.Checksum:
		return result.Usagef("two versions are always read; leave out --checksum, and see verso stat --version for their metadata and tags")
	}
	if err := t.NeedFile(versionsIfFolder); err != nil {
		return err
	}
	return t.NeedHistory()
}

// findPrevious passes over delete markers, so a deleted file is compared with its last data.
// It pins the later side too, which a writer could otherwise replace meanwhile.
func (v *versionPair) findPrevious(ctx context.Context, e *cli.Env, t cli.Target) error {
	passed := v.to == ""
	for entry, err := range vfs.Versions(ctx, t.Path) {
		switch {
		case err != nil:
			return e.WhyMissing(ctx, t, err, cli.Wanted{IfFolder: versionsIfFolder})
		case entry.DeleteMarker || entry.Snapshot:
		case v.to == "" && entry.Current, entry.ID == v.to:
			v.to = entry.ID
			passed = true
		case passed:
			v.from = entry.ID
			return nil
		}
	}
	if !passed {
		return e.WhyMissing(ctx, t, fs.ErrNotExist, cli.Wanted{Version: v.to})
	}
	return result.NotFoundf("%s has no earlier version; verso versions shows its history", t.URL)
}

func (w *diff) compareVersions(ctx context.Context, e *cli.Env, n *diffCounts) error {
	if w.versions.from == previous {
		if err := w.versions.findPrevious(ctx, e, w.first); err != nil {
			return err
		}
	}
	return w.compareFiles(ctx, e, n)
}
