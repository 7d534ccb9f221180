package vfs

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// CopyOption changes what [Copy] does. [WithVersion] and [WithAllowLoss] are such. A nil
// option does nothing.
type CopyOption interface{ applyToCopy(*copyOptions) }

type copyOptions struct {
	read    ReadOptions
	allowed Loss
}

func (o ReadOption) applyToCopy(to *copyOptions) {
	if o != nil {
		o(&to.read)
	}
}

// CopyResult describes the file that [Copy] wrote.
type CopyResult struct {
	// VersionID and ETag are empty if the store did not tell them.
	VersionID, ETag string
	Size            int64
	// Dropped names what the source has and the copy lacks, in words such as
	// "content type", "metadata", "tags", "KMS key", "storage class" and "lock".
	Dropped []string
}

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
// On a disk, dst must not be a symbolic link.
func Copy(ctx context.Context, src, dst Path, opts ...CopyOption) (CopyResult, error) {
	to, err := storePath(dst)
	if err = cmp.Or(err, to.checkFile()); err != nil {
		return CopyResult{}, opError("copy", dst.String(), err)
	}
	target := newPort(to.store.client(), to.key[:strings.LastIndexByte(to.key, '/')+1])
	if err := target.CanHold(to.key); err != nil {
		return CopyResult{}, to.fail("copy", err)
	}
	var o copyOptions
	for _, opt := range opts {
		if opt != nil {
			opt.applyToCopy(&o)
		}
	}
	return get(ctx, "copy", src, func(ctx context.Context) (CopyResult, error) {
		from, version, err := chooseVersion(ctx, src, o.read)
		if err != nil {
			return CopyResult{}, err
		}
		if version.VersionID == "" {
			if same, err := meet(ctx, from.store, from.key, to.store, to.key, func(a, b string) bool { return a == b }); same || err != nil {
				return CopyResult{}, cmp.Or(err, errs.Invalid("the source and the target are the same file"))
			}
		}
		t := engine.Transfer{From: version, ByID: version.VersionID != "", To: to.key}
		t.MayLoseEncryption = o.allowed&LossEncryption != 0
		done, err := newPort(from.store.client(), "").CopyTo(ctx, target, t)
		return CopyResult(done), err
	})
}

// chooseVersion returns the whole version that a path and its options name. The
// current one has no ID.
func chooseVersion(ctx context.Context, p Path, o ReadOptions) (Core, entry, error) {
	v, past := asView(p)
	switch {
	case o.err != nil:
		return Core{}, entry{}, o.err
	case o.Offset != 0 || o.Length != 0 || o.none:
		return Core{}, entry{}, errs.New(errors.ErrUnsupported, "this takes a whole file, not a range")
	case past && o.VersionID != "":
		return Core{}, entry{}, errViewHasVersion()
	case past:
		return v.version(ctx)
	}
	c, err := storePath(p)
	if err = cmp.Or(err, c.checkFile()); err != nil {
		return c, entry{}, err
	}
	id, err := c.store.backendID(o.VersionID)
	return c, entry{Key: c.key, VersionID: id}, err
}
