package main

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

const noWildcard = "* in a URL is no wildcard; name the folder."

// whyMissing says what is there instead of a file that err calls missing. Any
// other error it returns as it is. folderAdvice is what to do about a folder.
func (a *app) whyMissing(ctx context.Context, t target, err error, folderAdvice string) error {
	if !errors.Is(err, fs.ErrNotExist) && (!t.isLocal() || !errors.Is(err, fs.ErrInvalid)) {
		return err
	}
	if t.isDeleted(ctx) {
		return failf(kindNotFound, "%s is deleted; verso undelete brings it back, and verso purge removes its history", t.url)
	}
	if t.hasFolder(ctx) {
		return failf(kindNotFound, "%s is a folder, not a file; %s", t.url, folderAdvice)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.Contains(t.url, "*") {
		return failf(kindNotFound, "%s does not exist, and * in a URL is no wildcard; name one file, or a folder with -r and --include", t.url)
	}
	return failf(kindNotFound, "%s does not exist; check the name with verso ls", t.url)
}

func (t target) isDeleted(ctx context.Context) bool {
	v, err := newest(vfs.Versions(ctx, t.withHistory().Path))
	return err == nil && !isLive(v)
}

// isFile reports whether the URL, as typed, names a file that is live or deleted.
func (t target) isFile(ctx context.Context) bool {
	if t.folder {
		return false
	}
	_, err := newest(vfs.Versions(ctx, t.withHistory().Path))
	return err == nil
}

func (t target) hasFolder(ctx context.Context) bool {
	found, _ := t.findFolder(ctx) // with an error there is no telling
	return found
}

// lacksFiles reports whether the whole tree is known to have no file, live or deleted.
func (t target) lacksFiles(ctx context.Context) bool {
	for v, err := range vfs.TreeVersions(ctx, t.Path) {
		if err != nil || !vfs.IsFolder(v.Path) {
			return false
		}
	}
	return true
}

// findFolder reports whether anything is stored below the URL, live or deleted.
func (t target) findFolder(ctx context.Context) (bool, error) {
	_, err := newest(vfs.TreeVersions(ctx, t.Path))
	if errors.Is(err, fs.ErrPermission) {
		// Listing current files takes another permission.
		found := errors.New("found")
		err = vfs.Walk(ctx, t.Path, func(vfs.Path, vfs.Info) error { return found })
		return errors.Is(err, found), err
	}
	return err == nil, err
}

// unlessFile drops MinIO's refusal to list below a file's name, for a command
// that then shows the file.
func (a *app) unlessFile(t target, err error) error {
	if t.folder || !errors.Is(err, errs.ErrNamesFile) {
		return err
	}
	a.warnf("%s is taken as a file: MinIO cannot show whether a folder has the same name.", t.url)
	return nil
}

// whyNoVersion is whyMissing for one version of a file.
func (a *app) whyNoVersion(ctx context.Context, t target, err error, id string) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for v, listErr := range vfs.Versions(ctx, t.withHistory().Path) {
		if errors.Is(listErr, fs.ErrNotExist) {
			return a.whyMissing(ctx, t, err, "name a file in it")
		}
		if v.ID == id && v.DeleteMarker {
			return failf(kindNotFound, "version %s of %s is a delete marker, which has no content; verso versions lists the others", printable(id), t.url)
		}
	}
	return failf(kindNotFound, "%s has no version %s; verso versions lists those it has", t.url, printable(id))
}

// whyNotThen is whyMissing for a file at an earlier time.
func (a *app) whyNotThen(ctx context.Context, t target, err error, at time.Time, folderAdvice string) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !t.isFile(ctx) {
		return a.whyMissing(ctx, t, err, folderAdvice)
	}
	return failf(kindNotFound, "%s did not exist at %s, or that version is gone; verso versions shows its history", t.url, a.stamp(at))
}

// refuseWildcard is for a tree that turned out to be empty. Other tools expand a
// *, so "nothing to do" would pass for a job done.
func (t target) refuseWildcard() error {
	if strings.Contains(t.typed, "*") {
		return failf(kindNotFound, "nothing is stored below %s, and * in a URL is no wildcard; name the folder itself", t.url)
	}
	return nil
}

// warnWhyEmpty is for a tree that turned out to be empty. fileAdvice is what to do about a file.
func (a *app) warnWhyEmpty(ctx context.Context, t target, fileAdvice string) {
	if t.isFile(ctx) {
		a.warnf("%s is a file, and nothing is listed below that name; %s.", t.url, fileAdvice)
	} else {
		a.warnOfSpelling(t)
	}
}

// warnOfSpelling points out what in a URL may have been meant otherwise.
func (a *app) warnOfSpelling(t target) {
	switch {
	case strings.Contains(t.typed, "*"):
		a.warnf(noWildcard)
	case strings.TrimSpace(t.typed) != t.typed:
		a.warnf("the space in %s is part of the name.", printable(t.typed))
	case !strings.Contains(t.typed, "://") && !strings.HasPrefix(t.typed, "/") && !filepath.IsAbs(t.typed) && !strings.HasPrefix(t.typed, "."):
		a.warnf(readAsLocal+".", printable(t.typed))
	}
}

const readAsLocal = "%s was read as a path on the local disk; a bucket's URL starts with a scheme such as s3://"

// warnIfLocal is for a path that may be what an unset variable left of a bucket's URL.
func (a *app) warnIfLocal(t target) {
	if strings.HasPrefix(t.typed, "/") {
		a.warnf(readAsLocal+", and file:// says that the disk is meant.", printable(t.typed))
	}
}

// whyUnread fails for a folder on disk that was passed over, unless it is excluded.
// One that only --include spares may hold files that were meant.
func (a *app) whyUnread(ctx context.Context, t target, f *filter, folders []string, err error) error {
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	for _, url := range folders {
		p, openErr := a.mux.Open(ctx, url)
		if openErr != nil {
			return openErr
		}
		if name := strings.TrimSuffix(t.nameOf(p), "/") + "/"; !f.exclude.match(strings.Split(name, "/")) {
			return failf(kindPermission, "%s cannot be read, so nothing in it was considered; get the right to read it, or add --exclude %s",
				safeURL(url), shellJoin("/"+name))
		}
	}
	return err
}
