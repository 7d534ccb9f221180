package transfer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

func hintLossOfEncryption(err error) error {
	return errs.HintOption(err, "LossEncryption", "if the copy may lack its source's encryption, allow LossEncryption")
}

// ask turns the source's protection into what the write asks for.
func (t *transfer) ask(ctx context.Context, has copying.Protection) (driver.WriteOptions, error) {
	t.job.Protection = has
	t.asked = driver.WriteOptions{}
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
	return store.SameRoot(t.src.Store, t.dst.Store)
}

// guardsKeys reports whether data under a KMS key must arrive encrypted. Whoever
// downloads a file wants to read it.
func (t *transfer) guardsKeys() bool { return !t.MayLoseEncryption && !t.dst.IsDisk() }

// checkEncrypted fails unless another bucket's defaults are good enough for a source.
func (t *transfer) checkEncrypted(ctx context.Context, has copying.Protection) error {
	if has.Key == "" || !t.guardsKeys() {
		return nil
	}
	const what = "the source is under the KMS key %q, and "
	switch encrypts, err := t.dst.Encrypts(ctx); {
	case store.IsRefusal(err):
		// As text, or this would pass for the refusal of a write.
		unknown := errs.New(errs.ErrUnprotected, what+"the target does not tell whether it encrypts: %s", has.Key, err.Error())
		return hintLossOfEncryption(unknown)
	case err != nil:
		return err
	case !encrypts:
		plain := errs.New(errs.ErrUnprotected, what+"the target has no default encryption", has.Key)
		return hintLossOfEncryption(plain)
	}
	return nil
}

// foresee makes the refusals of a copy that can be known without writing.
func (t *transfer) foresee(ctx context.Context) error {
	if err := t.prepare(); err != nil {
		return err
	}
	if err := t.chooseLock(ctx); err != nil {
		return err
	}
	if !t.guardsKeys() || t.inOneBucket() || !t.src.Describes() {
		return nil
	}
	if encrypts, _ := t.dst.Encrypts(ctx); encrypts { // its failure matters only to a source with a key
		return nil
	}
	source, _, err := t.src.Describe(ctx, t.From.Key, t.id)
	if store.IsRefusal(err) || errs.IsNotExist(err) {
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
	if t.dst.IsDisk() {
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
	if (has.Key != "" || has.HasOwnClass()) && t.dst.Describes() {
		if made, ok := t.describeCopy(ctx); ok {
			return made.Protection
		}
	}
	expected := copying.Protection{Encryption: has.Encryption, Key: t.asked.KMSKey, Class: t.asked.StorageClass}
	if has.Encryption < copying.StoreKey || t.asked.Encrypt || t.asked.KMSKey != "" {
		return expected
	}
	if encrypts, _ := t.dst.Encrypts(ctx); !encrypts { // the note errs on the safe side
		expected.Encryption = copying.Unencrypted
	}
	return expected
}

// describeCopy asks for the current file first, which needs no right to versions.
func (t *transfer) describeCopy(ctx context.Context) (copying.Details, bool) {
	made, info, err := t.dst.Describe(ctx, t.To, "")
	if err == nil && info.ETag == t.job.ETag {
		t.job.VersionID = cmp.Or(t.job.VersionID, store.OrNull(info.VersionID))
		return made, true
	}
	if id := t.job.VersionID; id != "" && id != driver.NullVersion {
		made, _, err = t.dst.Describe(ctx, t.To, id)
		return made, err == nil
	}
	return made, false
}

func (t *transfer) takeBack(ctx context.Context) error {
	const what = "the source is under a KMS key, and the target stored the copy unencrypted, against its settings"
	made := driver.Entry{Key: t.To, VersionID: t.job.VersionID, ETag: t.job.ETag, Size: t.job.Size, Current: true}
	// The period that is bypassed is the one that this copy has just set.
	remover := t.dst.Deleter(driver.DeleteRequest{Permanent: true, BypassGovernance: t.asked.Lock.Mode == driver.Governance})
	err := t.dst.Link.Do(ctx, func(ctx context.Context, _ func()) error {
		result, err := remover.DeleteOne(ctx, made)
		if err == nil && result.Unconfirmed {
			return errs.New(errs.ErrTransient, "the store did not confirm the delete")
		}
		return err
	})
	if err != nil && !errs.IsNotExist(err) {
		left := fmt.Sprintf("the version %s of %s", errs.Quote(made.VersionID), errs.Quote(t.dst.URL(t.To)))
		return errs.Hint(errs.New(errs.ErrUnprotected, "%s; deleting it failed: %s", what, err.Error()), "purge "+left)
	}
	return hintLossOfEncryption(errs.New(errs.ErrUnprotected, "%s, so it was deleted again", what))
}
