package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// ErrUnprotected means that a copy would lack a protection of its source, and that
// no [Loss] allows that.
var ErrUnprotected = errors.New("the copy would lose a protection")

// Loss is a set of protections that a copy may lack. It allows a loss and asks for
// none: what can be kept is kept.
type Loss uint8

const (
	// LossEncryption lets data under a KMS key be stored unencrypted, and a copy
	// within one bucket do without a key that it may not use.
	LossEncryption Loss = 1 << iota
	// LossLocks lets a history copy do without the locks that it cannot carry.
	LossLocks
)

// WithAllowLoss lets [Copy] go ahead although the copy lacks these protections.
func WithAllowLoss(loss Loss) CopyOption { return allowLoss(loss) }

type allowLoss Loss

func (l allowLoss) applyToCopy(to *copyOptions) { to.allowed |= Loss(l) }

func hintLossOfEncryption(err error) error {
	return errs.HintOption(err, "LossEncryption", "if the copy may lack its source's encryption, allow LossEncryption")
}

// ask turns the source's protection into what the write asks for.
func (t *transfer) ask(ctx context.Context, has copying.Protection) (WriteOptions, error) {
	t.job.Protection = has
	t.asked = WriteOptions{}
	if !t.without.protection || !t.MayLoseLocks {
		t.asked.Lock = t.lock
	}
	if !t.inOneBucket() {
		return t.asked, t.checkEncrypted(ctx, has)
	}
	if !t.without.protection || !t.MayLoseEncryption {
		t.asked.Encrypt = has.Encryption == copying.StoreKey
		t.asked.KMSKey = has.Key
	}
	if !t.without.class {
		t.asked.StorageClass = has.Class
	}
	return t.asked, nil
}

func (t *transfer) inOneBucket() bool {
	return t.src.store == t.dst.store || t.src.place().SameRoot(t.dst.place())
}

// guardsKeys reports whether data under a KMS key must arrive encrypted. Whoever
// downloads a file wants to read it.
func (t *transfer) guardsKeys() bool { return !t.MayLoseEncryption && !t.dst.isDisk() }

// checkEncrypted fails unless another bucket's defaults are good enough for a source.
func (t *transfer) checkEncrypted(ctx context.Context, has copying.Protection) error {
	if has.Key == "" || !t.guardsKeys() {
		return nil
	}
	const what = "the source is under the KMS key %q, and "
	switch encrypts, err := t.dst.encrypts(ctx); {
	case isRefusal(err):
		// As text, or this would pass for the refusal of a write.
		unknown := errs.New(ErrUnprotected, what+"the target does not tell whether it encrypts: %s", has.Key, err.Error())
		return hintLossOfEncryption(unknown)
	case err != nil:
		return err
	case !encrypts:
		plain := errs.New(ErrUnprotected, what+"the target has no default encryption", has.Key)
		return hintLossOfEncryption(plain)
	}
	return nil
}

// isRefusal reports whether a store may not, or cannot, do what was asked.
func isRefusal(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)
}

// encrypts reports whether the tree's store encrypts a write that does not ask for it.
func (p *port) encrypts(ctx context.Context) (bool, error) {
	teller, ok := p.backend.(encrypter)
	if !ok {
		return false, errs.New(errors.ErrUnsupported, "its backend has no way to")
	}
	return p.encryption.get(func() (bool, error) { return call(ctx, p.store, "Encrypts", teller.Encrypts) })
}

// foresee makes the refusals of a copy that can be known without writing.
func (t *transfer) foresee(ctx context.Context) error {
	if err := t.prepare(); err != nil {
		return err
	}
	if err := t.chooseLock(ctx); err != nil {
		return err
	}
	if !t.guardsKeys() || t.inOneBucket() || !t.src.describes() {
		return nil
	}
	if encrypts, _ := t.dst.encrypts(ctx); encrypts { // its failure matters only to a source with a key
		return nil
	}
	source, _, err := t.src.describe(ctx, t.From.Key, t.id)
	if isRefusal(err) || errs.IsNotExist(err) {
		return nil // what cannot be read is not copied, for that reason
	}
	if err != nil {
		return err
	}
	return t.checkEncrypted(ctx, source.Protection)
}

// confirmProtection follows the write. It names what the copy lacks, and takes back
// one that is unencrypted against the store's word.
func (t *transfer) confirmProtection(ctx context.Context) error {
	if t.dst.isDisk() {
		return nil
	}
	has := t.job.Protection
	stored := t.storedProtection(ctx)
	if has.Key != "" && stored.Encryption == copying.Unencrypted && t.guardsKeys() {
		return t.takeBack(ctx)
	}
	t.job.DropProtection(stored)
	if has.Locked && !t.Locks {
		t.job.Drop(copying.Lock)
	}
	return t.confirmLock(ctx)
}

// storedProtection looks at the copy if its source has a key or a class of its own.
// Otherwise, and if the role may not read, it goes by the write and the store's default.
func (t *transfer) storedProtection(ctx context.Context) copying.Protection {
	has := t.job.Protection
	if (has.Key != "" || has.HasOwnClass()) && t.dst.describes() {
		if made, ok := t.describeCopy(ctx); ok {
			return made.Protection
		}
	}
	expected := copying.Protection{Encryption: has.Encryption, Key: t.asked.KMSKey, Class: t.asked.StorageClass}
	if has.Encryption < copying.StoreKey || t.asked.Encrypt || t.asked.KMSKey != "" {
		return expected
	}
	if encrypts, _ := t.dst.encrypts(ctx); !encrypts { // the note errs on the safe side
		expected.Encryption = copying.Unencrypted
	}
	return expected
}

// describeCopy asks for the current file first, which needs no right to versions.
func (t *transfer) describeCopy(ctx context.Context) (copying.Details, bool) {
	made, info, err := t.dst.describe(ctx, t.To, "")
	if err == nil && info.ETag == t.job.ETag {
		t.job.VersionID = cmp.Or(t.job.VersionID, orNull(info.VersionID))
		return made, true
	}
	if id := t.job.VersionID; id != "" && id != NullVersion {
		made, _, err = t.dst.describe(ctx, t.To, id)
		return made, err == nil
	}
	return made, false
}

func (t *transfer) takeBack(ctx context.Context) error {
	const what = "the source is under a KMS key, and the target stored the copy unencrypted, against its settings"
	made := entry{Key: t.To, VersionID: t.job.VersionID, ETag: t.job.ETag, Size: t.job.Size, Current: true}
	// The period that is bypassed is the one that this copy has just set.
	remover := deleter{t.dst.client, DeleteRequest{Permanent: true, BypassGovernance: t.asked.Lock.Mode == Governance}}
	err := t.dst.link.Do(ctx, func(ctx context.Context, _ func()) error {
		results, err := remover.Delete(ctx, []entry{made})
		switch {
		case err != nil:
			return err
		case len(results) != 1 || results[0].Unconfirmed:
			return errs.New(ErrTransient, "the store did not confirm the delete")
		}
		return results[0].Err
	})
	if err != nil && !errs.IsNotExist(err) {
		left := fmt.Sprintf("the version %s of %s", errs.Quote(made.VersionID), errs.Quote(t.dst.url(t.To)))
		return errs.Hint(errs.New(ErrUnprotected, "%s; deleting it failed: %s", what, err.Error()), "purge "+left)
	}
	return hintLossOfEncryption(errs.New(ErrUnprotected, "%s, so it was deleted again", what))
}

func (p *port) Foresee(ctx context.Context, dst engine.Porter, t engine.Transfer) error {
	return p.newTransfer(dst, t).foresee(ctx)
}
