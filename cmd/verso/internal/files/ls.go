// Package files has the commands for everyday work on files: ls, stat, cat, put, cp and url.
package files

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Ls is verso ls.
var Ls = cli.Command{
	Use:   "ls [-r] [-l] URL [--at TIME | --deleted]",
	Short: "List files: the current, the deleted, or those of an earlier time",
	Long:  "List the files and folders one level below the URL, or with -r all files.\n\n" + cli.TimeHelp,
	Example: `  verso ls s3://bucket
  verso ls -rl s3://bucket/cluster --deleted
  verso ls -r s3://bucket/cluster --at 2026-03-04`,
	SuggestFor: []string{"list", "dir"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(ls) },
	ShowsSizes: true,
}

type ls struct {
	tree, long, deleted bool
	at                  cli.Moment

	target cli.Target
	// view is the target as of --at.
	view    vfs.Path
	printed int
}

func (w *ls) Flags(f *cli.Flags) {
	f.Recursive(&w.tree, "list every file below the URL")
	f.BoolP(&w.long, "long", "l", "show each file's time and size")
	f.Moment(&w.at, "at", "list the files as they were at `TIME`")
	f.Bool(&w.deleted, "deleted", "list the deleted files that still have a history")
}

func (w *ls) Check(ctx context.Context, e *cli.Env) (err error) {
	if w.target, err = e.Open(ctx, e.Flags.Args[0]); err != nil {
		return err
	}
	switch {
	case w.deleted && w.at.IsSet():
		return result.Usagef("--deleted lists what is deleted now, and --at what existed then; keep one")
	case w.deleted:
		w.target = w.target.WithHistory()
		return w.target.NeedHistory()
	}
	w.view, err = e.ViewAt(ctx, w.target, &w.at)
	return err
}

func (w *ls) Run(ctx context.Context, e *cli.Env) error {
	e.Out.BeginEntries()
	list := w.list
	what := "files"
	if w.deleted {
		list = w.listDeleted
		what = "deleted files"
	}
	if err := list(ctx, e); err != nil || w.printed > 0 {
		return err
	}
	e.Out.Asidef("No %s in %s.", what, w.target.URL)
	if w.target.HasStar() {
		e.NoteSpelling(w.target)
	}
	return nil
}

func (w *ls) list(ctx context.Context, e *cli.Env) error {
	walk := vfs.WalkLevel
	if w.tree {
		walk = vfs.Walk
	}
	err := walk(ctx, w.view, func(p vfs.Path, info vfs.Info) error { return w.print(e, w.describe(p, info)) })
	err = e.UnlessFile(w.target, err)
	if err != nil || w.printed > 0 || w.target.Folder {
		return err
	}
	// The URL may name a file. A caller who may only list cannot be told.
	switch info, err := w.view.Stat(ctx); {
	case cli.IsAny(err, fs.ErrNotExist, fs.ErrPermission, fs.ErrInvalid):
		return nil
	case err != nil:
		return err
	default:
		return w.print(e, w.describe(w.view, info))
	}
}

// listDeleted prints each deleted file with its newest data. Without -r, those
// further down show as the folder that holds them.
func (w *ls) listDeleted(ctx context.Context, e *cli.Env) error {
	var folder string
	for v, err := range vfs.DeletedFiles(ctx, w.target.Path) {
		if err != nil {
			if err = e.UnlessFile(w.target, err); err != nil {
				return err
			}
			break
		}
		entry := w.describeDeleted(v)
		if first, _, below := strings.Cut(entry.Name, "/"); below && !w.tree {
			if first+"/" == folder {
				continue
			}
			folder = first + "/"
			entry = result.Entry{URL: w.target.ChildURL(folder), Name: folder, Type: "folder"}
		}
		if err := w.print(e, entry); err != nil {
			return err
		}
	}
	if w.printed > 0 || w.target.Folder {
		return nil
	}
	return w.listDeletedFile(ctx, e)
}

// listDeletedFile is for a URL that may name a file.
func (w *ls) listDeletedFile(ctx context.Context, e *cli.Env) error {
	for v, err := range vfs.Versions(ctx, w.target.Path) {
		switch {
		case errors.Is(err, fs.ErrNotExist), cli.IsLive(v):
			return nil
		case err != nil:
			return err
		case !v.DeleteMarker && !v.Snapshot:
			return w.print(e, w.describeDeleted(v))
		}
	}
	return nil
}

func (w *ls) describe(p vfs.Path, info vfs.Info) result.Entry {
	entry := w.target.Entry(p)
	if !vfs.IsFolder(p) {
		entry.SetSize(info.Size, info.SizeUnknown)
		entry.ModTime = info.ModTime.UTC()
	}
	return entry
}

func (w *ls) describeDeleted(v vfs.Version) result.Entry {
	entry := w.describe(v.Path, vfs.Info{Size: v.Size, SizeUnknown: v.SizeUnknown, ModTime: v.ModTime})
	entry.VersionID = v.ID
	entry.DeletedAt = v.Replaced.UTC()
	return entry
}

func (w *ls) print(e *cli.Env, entry result.Entry) error {
	w.printed++
	p := e.Out
	switch {
	case p.JSON:
		p.Entry(entry)
	case !w.long:
		p.Printf("%s", ui.Printable(entry.Name))
	case entry.Type == "folder":
		p.Printf("%*s  %10s  %s", len(p.Stamp(e.Start)), "", "", ui.Printable(entry.Name))
	default:
		when := entry.ModTime
		if !entry.DeletedAt.IsZero() {
			when = entry.DeletedAt
		}
		size := ui.UnknownSize
		if entry.Size != nil {
			size = ui.Size(*entry.Size)
		}
		p.Printf("%s  %10s  %s", p.Stamp(when), size, ui.Printable(entry.Name))
	}
	return p.Err()
}
