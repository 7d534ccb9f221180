package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs"
)

// idleDays is how long an upload has been idle before du suggests aborting it.
const idleDays = 7

// uploadsJSON is the unfinished uploads in a tree. A number that is not known is left out.
type uploadsJSON struct {
	Count *int64 `json:"count,omitempty"`
	Bytes *int64 `json:"bytes,omitempty"`
	// Unknown says why one is.
	Unknown  string `json:"unknown,omitempty"`
	FreeWith string `json:"freeWith,omitempty"`

	idle int64
}

func (u *uploadsJSON) some() bool { return u != nil && u.Count != nil && *u.Count > 0 }

// plus adds another shard's uploads. What one shard does not know is not known of the sum.
func (u *uploadsJSON) plus(other *uploadsJSON) *uploadsJSON {
	if u == nil || other == nil {
		return cmp.Or(u, other)
	}
	add := func(x, y *int64) *int64 {
		if x == nil || y == nil {
			return nil
		}
		sum := *x + *y
		return &sum
	}
	return &uploadsJSON{Count: add(u.Count, other.Count), Bytes: add(u.Bytes, other.Bytes), Unknown: cmp.Or(u.Unknown, other.Unknown)}
}

// hasUploads is false for the stores that take a file in one piece.
func (t target) hasUploads() bool { return !t.isLocal() && !strings.HasPrefix(t.url, "vault") }

// measureUploads never fails: du works without the rights that this takes.
func measureUploads(ctx context.Context, t target, file bool, opts []vfs.SweepOption) *uploadsJSON {
	abort := vfs.AbortTreeUploads
	if file {
		abort = vfs.AbortUploads
	}
	r, err := abort(ctx, t.Path, idleDays*24*time.Hour, slices.Concat(opts, []vfs.SweepOption{vfs.WithDryRun(), vfs.WithAllowRoot()})...)
	count, bytes := r.Removed.Uploads+r.Kept.Uploads+r.Failed.Uploads, r.Removed.Bytes+r.Kept.Bytes
	switch {
	case err == nil:
		return &uploadsJSON{Count: &count, Bytes: &bytes, idle: r.Removed.Uploads}
	case len(r.Failures) > 0 && errors.Is(err, r.Failures[0].Err): // so the listing was whole
		return &uploadsJSON{Count: &count, Unknown: sentence(r.Failures[0].Err, "")}
	}
	return &uploadsJSON{Unknown: strings.TrimPrefix(whyNoUploads(t, err), t.url+": ")}
}

// whyNoUploads words the failure to list uploads.
func whyNoUploads(t target, err error) string {
	if errors.Is(err, errors.ErrUnsupported) {
		switch scheme, _, _ := strings.Cut(t.url, "://"); scheme {
		case "gs":
			return "verso cannot list the multipart uploads of GCS's XML API; a lifecycle rule AbortIncompleteMultipartUpload removes them"
		case "azureblob":
			return "verso does not list Azure's uncommitted blocks, which expire by themselves after a week"
		}
	}
	return sentence(err, "")
}

func (a *app) printUploads(u *uploadsJSON) {
	switch {
	case u == nil:
	case u.Count == nil:
		a.printf("Uploads:  not known: %s", u.Unknown)
	case u.Bytes == nil:
		a.printf("Uploads:  %s unfinished, of unknown size: %s", number(*u.Count), u.Unknown)
	default:
		a.printf("Uploads:  %s unfinished, %s", number(*u.Count), size(*u.Bytes))
	}
}

func (a *app) purgeUploads(ctx context.Context, t target, f *sweepFlags, tree, meant bool) error {
	idle := f.options.DeletedFor
	switch f.options.DeletedFor = 0; {
	case !meant:
		return usagef("--uploads=false would purge the files themselves; leave the flag out if that is meant")
	case f.options.OnlyDeleted:
		return usagef("--uploads and --deleted each say what goes; keep one")
	case idle == 0:
		return usagef("--uploads needs --older-than D above zero, such as 7d, so that uploads under way are spared")
	case f.options.LockCheck || f.options.BypassGovernance:
		return usagef("an unfinished upload has no lock; leave out --check-locks and --bypass-governance")
	}
	if err := f.check(t, tree, addRecursive); err != nil {
		return err
	}
	if tree {
		if err := f.checkUploadExcludes(ctx, t); err != nil {
			return err
		}
	}
	var undated int
	j := job{tree: tree, uploads: true}
	j.run = func(ctx context.Context, p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
		r, err := vfs.AbortUploads(ctx, p, idle, opts...)
		if err == nil && isEmpty(r) && !t.isFile(ctx) && (t.hasFolder(ctx) || measureUploads(ctx, t, false, nil).some()) {
			err = failf(kindNotFound, "%s is a folder, not a file; %s", t.url, addRecursive)
		}
		return r, err
	}
	if tree {
		j.run = with(vfs.AbortTreeUploads, idle)
	}
	j.see = func(e vfs.Event) {
		if e.Outcome == vfs.Kept && e.Version.ModTime.IsZero() {
			undated++
		}
	}
	j.warn = func(r vfs.Report) {
		if undated > 0 {
			a.warnf("this leaves %s whose age the store does not tell.", counted(undated, "upload"))
		}
		if isEmpty(r) && tree && !t.folder && measureUploads(ctx, t, true, nil).some() {
			a.warnf("there are uploads to the file %s; leave out -r to abort those.", t.url)
		}
	}
	err := a.sweep(ctx, t, f, j)
	switch r := a.result.Report; {
	case errors.Is(err, errors.ErrUnsupported) && isEmpty(*r):
		return failf(kindUnsupported, "%s", whyNoUploads(t, err))
	case err == nil && isEmpty(*r):
		return t.refuseWildcard()
	}
	return err
}
