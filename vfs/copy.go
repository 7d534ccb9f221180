package vfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
	"github.com/versofs/versofs/vfs/report"
)

// CopyOption changes what [Copy] does. [WithVersion], [WithAllowLoss] and every
// [WriteOption] are such. A nil option does nothing.
type CopyOption interface{ applyToCopy(*copyOptions) }

type copyOptions struct {
	read    readOptions
	write   store.WriteSettings
	allowed Loss
}

func (o ReadOption) applyToCopy(to *copyOptions) {
	if o != nil {
		o(&to.read)
	}
}

func (o WriteOption) applyToCopy(to *copyOptions) {
	if o != nil {
		o(&to.write)
	}
}

// CopyResult describes the file that [Copy] wrote.
type CopyResult = report.CopyResult

// Copy writes the file src to dst, in any two stores. [WithVersion], or a src from
// [AsOf], picks an earlier version. Without one, a file is not copied onto itself.
//
// Within one service the server makes the copy, if it may. Otherwise the data
// passes through in bounded memory, and is stored only if it has the source's
// length and checksum.
//
// The content type and other content headers, the metadata and the tags are kept,
// or named in the result. A file from a disk gets the type of its extension.
//
// Within one bucket the copy keeps its encryption, key and storage class. In another
// it gets that bucket's, and the result names what it lacks. Data under a KMS key is
// not stored unencrypted, except on a disk: that fails with [ErrUnprotected]. Access
// rights and locks are those that dst's store gives to a new file.
//
// Write options, and dst's defaults, outrank what the source has. Metadata, tags and headers
// are merged by name, and a default [WithEncryption] does not take the place of a KMS key.
// [WithIfAbsent] and [WithIfUnchanged] are conditions on dst. With
// [WithSize] or [WithChecksums] the data always passes through, to be checked.
//
// On a disk, dst must not be a symbolic link.
func Copy(ctx context.Context, src, dst Path, opts ...CopyOption) (CopyResult, error) {
	to, err := store.Of(dst)
	if err = cmp.Or(err, to.CheckFile()); err != nil {
		return CopyResult{}, store.Fail("copy", dst.String(), err)
	}
	target := transfer.NewTarget(to.NewClient(), to.Key[:strings.LastIndexByte(to.Key, '/')+1])
	if err := target.CanHold(to.Key); err != nil {
		return CopyResult{}, store.Fail("copy", dst.String(), err)
	}
	var o copyOptions
	for _, opt := range opts {
		if opt != nil {
			opt.applyToCopy(&o)
		}
	}
	if o.write, err = to.Store.CheckSettings(o.write); err != nil {
		return CopyResult{}, store.Fail("copy", dst.String(), err)
	}
	done, err := op.Get(ctx, "copy", src, func(ctx context.Context) (CopyResult, error) {
		from, version, err := chooseVersion(ctx, src, o.read)
		if err != nil {
			return CopyResult{}, err
		}
		if version.VersionID == "" {
			if same, err := store.SameFile(ctx, from, to); same || err != nil {
				return CopyResult{}, cmp.Or(err, errs.Invalid("the source and the target are the same file"))
			}
		}
		req := transfer.Request{From: version, ByID: version.VersionID != "", To: to.Key, Write: o.write}
		req.MayLoseEncryption = o.allowed&LossEncryption != 0
		return transfer.Copy(ctx, from.Store.NewClient(), target, req)
	})
	if errors.Is(err, fs.ErrExist) {
		err = &fs.PathError{Op: "copy", Path: dst.String(), Err: fs.ErrExist}
	}
	return done, err
}

// chooseVersion returns the whole version that a path and its options name. The
// current one has no ID.
func chooseVersion(ctx context.Context, p Path, o readOptions) (store.Ref, driver.Entry, error) {
	v, past := asView(p)
	switch {
	case o.err != nil:
		return store.Ref{}, driver.Entry{}, o.err
	case o.offset != 0 || o.length != 0 || o.none:
		return store.Ref{}, driver.Entry{}, errs.New(errors.ErrUnsupported, "this takes a whole file, not a range")
	case past && o.versionID != "":
		return store.Ref{}, driver.Entry{}, errViewHasVersion()
	case past:
		return v.version(ctx)
	}
	file, err := store.Of(p)
	if err = cmp.Or(err, file.CheckFile()); err != nil {
		return file, driver.Entry{}, err
	}
	id, err := file.Store.BackendID(o.versionID)
	return file, driver.Entry{Key: file.Key, VersionID: id}, err
}
