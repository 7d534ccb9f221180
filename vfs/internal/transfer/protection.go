package transfer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

func hintLossOfEncryption(err error) error {
	return store.Refuse(report.GuardEncryption, err, "if the copy may lack its source's encryption, allow LossEncryption")
}

// IsUnderKey reports whether somebody has chosen to encrypt a version.
func IsUnderKey(info driver.Info) bool {
	return info.Encryption != "" && info.Encryption != driver.Builtin
}

// hasOwnClass reports whether the source's class is other than the one that its store starts with.
func (t *transfer) hasOwnClass() bool {
	class := store.ClassOf(t.source)
	return class != "" && t.src.Classes[class] != driver.UsualClass
}

// askProtection turns the source's protection into what the write asks for.
func (t *transfer) askProtection(ctx context.Context) error {
	if !t.without.protection || !t.MayLoseLocks {
		t.asked.Lock = t.lock
	}
	if t.leavesPeriod() {
		t.asked.Lock, _ = partsOf(t.asked.Lock)
	}
	if !t.inOneBucket() {
		return t.checkEncrypted(ctx, t.source.KMSKey)
	}
	if !t.without.protection || !t.MayLoseEncryption {
		t.asked.Encrypt = t.source.Encryption == driver.StoreKey
		t.asked.KMSKey = t.source.KMSKey
	}
	if !t.without.class {
		t.asked.StorageClass = store.ClassOf(t.source)
	}
	return nil
}

func (t *transfer) inOneBucket() bool {
	return store.SameRoot(t.src.Store, t.dst.Store)
}

// guardsKeys reports whether data under a KMS key must arrive encrypted. Whoever
// downloads a file wants to read it.
func (t *transfer) guardsKeys() bool { return !t.MayLoseEncryption && !t.dst.IsDisk() }

// checkEncrypted fails unless another bucket's defaults are good enough for a source.
func (t *transfer) checkEncrypted(ctx context.Context, key string) error {
	if key == "" || !t.guardsKeys() || store.AsksEncryption(t.given) {
		return nil
	}
	const what = "the source is under the KMS key %q, and "
	switch encrypts, err := t.dst.Encrypts(ctx); {
	case store.IsRefusal(err):
		// As text, or this would pass for the refusal of a write.
		unknown := errs.New(errs.ErrUnprotected, what+"the target does not tell whether it encrypts: %s", key, err.Error())
		return hintLossOfEncryption(unknown)
	case err != nil:
		return err
	case !encrypts:
		plain := errs.New(errs.ErrUnprotected, what+"the target has no default encryption", key)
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
	if !t.guardsKeys() || t.inOneBucket() || !t.src.Metadata {
		return nil
	}
	if encrypts, _ := t.dst.Encrypts(ctx); encrypts { // its failure matters only to a source with a key
		return nil
	}
	source, err := t.src.Stat(ctx, t.From.Key, t.id)
	if store.IsRefusal(err) || errs.IsNotExist(err) {
		return nil // what cannot be read is not copied, for that reason
	}
	if err != nil {
		return err
	}
	return t.checkEncrypted(ctx, source.KMSKey)
}

// confirmProtection follows the write. It names what the copy lacks, and takes back
// one that is unencrypted against the store's word.
func (t *transfer) confirmProtection(ctx context.Context) error {
	if t.dst.IsDisk() {
		return nil
	}
	stored := t.storedProtection(ctx)
	if t.source.KMSKey != "" && stored.Encryption == "" && t.guardsKeys() {
		return t.takeBack(ctx)
	}
	t.dropProtection(stored)
	if err := t.confirmLock(ctx); err != nil {
		return err
	}
	if t.dst.IgnoredClass(ctx, t.To, t.written, t.given.StorageClass) {
		t.dropped.add(lostClass)
	}
	return t.dst.ConfirmEncryption(ctx, t.To, t.written, t.given)
}

// dropProtection names what a copy that is kept as stored lacks of its source's protection.
func (t *transfer) dropProtection(stored driver.Info) {
	switch source := t.source; {
	case source.Encryption != "" && stored.Encryption == "":
		t.dropped.add(lostEncryption)
	case t.choosesKey():
	case source.KMSKey != "" && source.KMSKey != stored.KMSKey:
		t.dropped.add(lostKMSKey)
	case source.Encryption == driver.UserKeyTwice && stored.Encryption != driver.UserKeyTwice:
		t.dropped.add(lostSecondLayer)
	}
	if t.given.StorageClass == "" && t.hasOwnClass() && store.ClassOf(t.source) != store.ClassOf(stored) {
		t.dropped.add(lostClass)
	}
	if t.source.Lock != (driver.Lock{}) && !t.Locks && store.Lacking(t.given.Lock, t.source.Lock) != (driver.Lock{}) {
		t.dropped.add(lostLock)
	}
}

// storedProtection looks at the copy if its source has a key or a class of its own.
// Otherwise, and if the role may not read, it goes by the write and the store's default.
func (t *transfer) storedProtection(ctx context.Context) driver.Info {
	if (t.source.KMSKey != "" || t.hasOwnClass()) && t.dst.Metadata {
		if made, ok := t.describeCopy(ctx); ok {
			return made
		}
	}
	expected := driver.Info{Encryption: t.source.Encryption, KMSKey: t.asked.KMSKey, StorageClass: t.asked.StorageClass}
	staysBuiltin := t.source.Encryption == driver.Builtin && t.inOneBucket()
	if t.source.Encryption == "" || staysBuiltin || store.AsksEncryption(t.asked) {
		return expected
	}
	if encrypts, _ := t.dst.Encrypts(ctx); !encrypts { // the note errs on the safe side
		expected.Encryption = ""
	}
	return expected
}

// describeCopy asks for the current file first, which needs no right to versions.
func (t *transfer) describeCopy(ctx context.Context) (driver.Info, bool) {
	made, err := t.dst.Stat(ctx, t.To, "")
	if err == nil && made.ETag == t.written.ETag {
		t.written.VersionID = cmp.Or(t.written.VersionID, store.OrNull(made.VersionID))
		return made, true
	}
	if id := t.written.VersionID; id != "" && id != driver.NullVersion {
		made, err = t.dst.Stat(ctx, t.To, id)
		return made, err == nil
	}
	return made, false
}

func (t *transfer) takeBack(ctx context.Context) error {
	const what = "the source is under a KMS key, and the target stored the copy unencrypted, against its settings"
	made := driver.Entry{Key: t.To, VersionID: t.written.VersionID, ETag: t.written.ETag, Size: t.source.Size, Current: true}
	// The period that is bypassed is the one that this copy has just set.
	remover := t.dst.Deleter(driver.DeleteRequest{Permanent: true, BypassGovernance: t.asked.Lock.Mode == driver.Governance})
	err := t.dst.Link.Do(ctx, func(ctx context.Context, _ func()) error {
		_, err := remover.DeleteConfirmed(ctx, made)
		return err
	})
	if err != nil && !errs.IsNotExist(err) {
		left := fmt.Sprintf("the version %s of %s", errs.Quote(made.VersionID), errs.Quote(t.dst.URL(t.To)))
		return errs.Hint(errs.New(errs.ErrUnprotected, "%s; deleting it failed: %s", what, err.Error()), "purge "+left)
	}
	return hintLossOfEncryption(errs.New(errs.ErrUnprotected, "%s, so it was deleted again", what))
}
