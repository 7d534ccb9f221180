package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"sync"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Look is what a URL names in its store. It asks each question at most once, and
// only when it comes up. What cannot be found out counts as not there.
type Look struct {
	target  Target
	current func() (vfs.Version, error)
	stat    func() error
	below   func() error
}

// Look starts a look at t.
func (t Target) Look(ctx context.Context) *Look {
	return &Look{
		target:  t,
		current: sync.OnceValues(func() (vfs.Version, error) { return Newest(vfs.Versions(ctx, t.WithHistory().Path)) }),
		stat: sync.OnceValue(func() error {
			_, err := t.Stat(ctx)
			return err
		}),
		below: sync.OnceValue(func() error { return findBelow(ctx, t.Path) }),
	}
}

// findBelow returns nil if anything is stored below p, live or deleted.
func findBelow(ctx context.Context, p vfs.Path) error {
	_, err := Newest(vfs.TreeVersions(ctx, p))
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// Listing current files takes another permission.
	missing := fs.ErrNotExist
	err = vfs.Walk(ctx, p, func(vfs.Path, vfs.Info) error {
		missing = nil
		return fs.SkipAll
	})
	return cmp.Or(err, missing)
}

// IsFile reports whether the URL, as typed, names a file that is live or deleted.
func (l *Look) IsFile() bool {
	if l.target.Folder {
		return false
	}
	_, err := l.current()
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err == nil
	}
	return l.stat() == nil // for a view, and for a role that may not list versions
}

// IsDeleted reports whether the URL names a deleted file.
func (l *Look) IsDeleted() bool {
	v, err := l.current()
	return err == nil && !IsLive(v)
}

// IsFolder reports whether anything is stored below the URL, live or deleted.
func (l *Look) IsFolder() bool { return l.below() == nil }

// WhyNoFolder is nil for a folder, and fs.ErrNotExist if there is none.
func (l *Look) WhyNoFolder() error { return l.below() }

// Newest returns the first of a file's history, or of a tree's.
func Newest(versions iter.Seq2[vfs.Version, error]) (vfs.Version, error) {
	for v, err := range versions {
		return v, err
	}
	return vfs.Version{}, fs.ErrNotExist
}

// IsLive reports whether v is what readers see.
func IsLive(v vfs.Version) bool { return v.Current && !v.DeleteMarker }

// Wanted is what a command needed of a file.
type Wanted struct {
	// Version or At is set if it was not the current version.
	Version string
	At      time.Time
	// IfFolder is the advice for a folder. IfDeleted replaces that for a deleted file.
	IfFolder, IfDeleted string
}

// WhyMissing says what is there in place of a file that err calls missing. Any
// other error it returns as it is.
func (e *Env) WhyMissing(ctx context.Context, t Target, err error, wanted Wanted) error {
	missing := errors.Is(err, fs.ErrNotExist)
	mayBeDirectory := t.IsLocal() && errors.Is(err, fs.ErrInvalid)
	if !missing && !mayBeDirectory {
		return err
	}
	look := t.Look(ctx)
	switch {
	case missing && wanted.Version != "" && look.mayHaveHistory():
		return whyNoVersion(ctx, t, wanted.Version)
	case !wanted.At.IsZero() && look.IsFile():
		return result.NotFoundf("%s did not exist at %s, or that version is gone; verso versions shows its history", t.URL, e.Out.Stamp(wanted.At))
	case look.IsDeleted():
		return result.NotFoundf("%s is deleted; %s", t.URL,
			cmp.Or(wanted.IfDeleted, "verso undelete brings it back, and verso purge removes its history"))
	case look.IsFolder() && wanted.Version != "":
		return result.NotFoundf("%s is a folder, not a file; name a file in it", t.URL)
	case look.IsFolder():
		return result.NotFoundf("%s is a folder, not a file; %s", t.URL, wanted.IfFolder)
	case !missing:
		return err
	case t.HasStar():
		return result.NotFoundf("%s does not exist, and * in a URL is no wildcard; name one file, or a folder with -r and --include", t.URL)
	}
	return result.NotFoundf("%s does not exist; check the name with verso ls", t.URL)
}

func (l *Look) mayHaveHistory() bool {
	_, err := l.current()
	return !errors.Is(err, fs.ErrNotExist)
}

func whyNoVersion(ctx context.Context, t Target, id string) error {
	for v := range vfs.Versions(ctx, t.WithHistory().Path) {
		if v.ID == id && v.DeleteMarker {
			return result.NotFoundf("version %s of %s is a delete marker, which has no content; verso versions lists the others",
				ui.Printable(id), t.URL)
		}
	}
	return result.NotFoundf("%s has no version %s; verso versions lists those it has", t.URL, ui.Printable(id))
}

// MayBeFile reports whether a tree's failure could be that its URL names a file.
// MinIO then refuses the listing, and other stores list nothing.
func MayBeFile(err error) bool { return IsAny(err, fs.ErrNotExist, vfs.ErrNamesFile) }

// UnlessFile drops MinIO's refusal to list below a file's name, for a command that then shows the file.
func (e *Env) UnlessFile(t Target, err error) error {
	if t.Folder || !errors.Is(err, vfs.ErrNamesFile) {
		return err
	}
	e.Note("taken-as-file", "%s is taken as a file: MinIO cannot show whether a folder has the same name.", t.URL)
	return nil
}
