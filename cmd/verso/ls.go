package main

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

// lister prints the entries of one ls.
type lister struct {
	*app
	t          target
	tree, long bool
	printed    int
}

func (a *app) lsCommand() *cobra.Command {
	var (
		l       = lister{app: a}
		deleted bool
		at      time.Time
	)
	cmd := &cobra.Command{
		Use:   "ls [-r] [-l] URL [--at TIME | --deleted]",
		Short: "List files: the current, the deleted, or those of an earlier time",
		Long:  "List the files and folders one level below the URL, or with -r all files.\n\n" + timeHelp,
		Example: `  verso ls s3://bucket
  verso ls -rl s3://bucket/cluster --deleted
  verso ls -r s3://bucket/cluster --at 2026-03-04`,
	}
	cmd.Flags().BoolVarP(&l.tree, "recursive", "r", false, "list every file below the URL")
	cmd.Flags().BoolVarP(&l.long, "long", "l", false, "show each file's time and size")
	cmd.Flags().Var(a.timeValue(&at), "at", "list the files as they were at `TIME`")
	cmd.Flags().BoolVar(&deleted, "deleted", false, "list the deleted files that still have a history")
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		if deleted && a.given("at") {
			return usagef("--deleted lists what is deleted now, and --at what existed then; keep one")
		}
		p, err := a.viewAt(ctx, t, &at)
		if err != nil {
			return err
		}
		l.t = t
		a.beginEntries()
		what := "files"
		if deleted {
			what, err = "deleted files", l.listDeleted(ctx)
		} else {
			err = l.list(ctx, p)
		}
		if err == nil && l.printed == 0 {
			a.notef("No %s in %s.", what, t.url)
			if t.refuseWildcard() != nil {
				a.warnf(noWildcard)
			}
		}
		return err
	})
}

func (l *lister) list(ctx context.Context, p vfs.Path) error {
	walk := vfs.WalkLevel
	if l.tree {
		walk = vfs.Walk
	}
	err := walk(ctx, p, func(child vfs.Path, info vfs.Info) error { return l.print(l.describe(child, info)) })
	err = l.unlessFile(l.t, err)
	if err != nil || l.printed > 0 || l.t.folder {
		return err
	}
	// The URL may name a file. A caller who may only list cannot be told.
	info, err := p.Stat(ctx)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrInvalid) {
		return nil
	}
	if err != nil {
		return err
	}
	return l.print(l.describe(p, info))
}

func (l *lister) describe(p vfs.Path, info vfs.Info) entryJSON {
	e := l.t.entry(p)
	if !vfs.IsFolder(p) {
		e.Size, e.ModTime = &info.Size, info.ModTime.UTC()
	}
	if info.SizeUnknown {
		e.hideSize()
	}
	return e
}

func (l *lister) print(e entryJSON) error {
	l.printed++
	switch when := e.ModTime; {
	case l.json:
		l.printEntry(e)
	case !l.long:
		l.printf("%s", printable(e.Name))
	case e.Size == nil && !e.SizeUnknown:
		l.printf("%*s  %10s  %s", len(l.stamp(l.start)), "", "", printable(e.Name))
	default:
		if !e.DeletedAt.IsZero() {
			when = e.DeletedAt
		}
		shown := unknownSize
		if e.Size != nil {
			shown = size(*e.Size)
		}
		l.printf("%s  %10s  %s", l.stamp(when), shown, printable(e.Name))
	}
	return l.out.err
}

// listDeleted prints each deleted file with its newest data. Without -r, those
// further down show as the folder that holds them.
func (l *lister) listDeleted(ctx context.Context) error {
	l.t = l.t.withHistory()
	if err := l.t.needHistory(); err != nil {
		return err
	}
	var folder string
	for v, err := range vfs.DeletedFiles(ctx, l.t.Path) {
		if err != nil {
			if err = l.unlessFile(l.t, err); err != nil {
				return err
			}
			break
		}
		e := l.describeDeleted(v)
		if first, _, below := strings.Cut(e.Name, "/"); below && !l.tree {
			if first+"/" == folder {
				continue
			}
			folder = first + "/"
			e = entryJSON{URL: l.t.childURL(folder), Name: folder, Type: "folder"}
		}
		if err := l.print(e); err != nil {
			return err
		}
	}
	if l.printed > 0 || l.t.folder {
		return nil
	}
	// The URL may name a file.
	for v, err := range vfs.Versions(ctx, l.t.Path) {
		switch {
		case errors.Is(err, fs.ErrNotExist), isLive(v):
			return nil
		case err != nil:
			return err
		case !v.DeleteMarker && !v.Snapshot:
			return l.print(l.describeDeleted(v))
		}
	}
	return nil
}

func (l *lister) describeDeleted(v vfs.Version) entryJSON {
	e := l.describe(v.Path, vfs.Info{Size: v.Size, SizeUnknown: v.SizeUnknown, ModTime: v.ModTime})
	e.VersionID, e.DeletedAt = v.ID, v.Replaced.UTC()
	return e
}
