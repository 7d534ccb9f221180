package copying

import "errors"

// What a copy may lack of its source's protection.
const (
	AnyEncryption = "encryption"
	SecondLayer   = "second layer of encryption"
	KMSKey        = "KMS key"
	StorageClass  = "storage class"
	Lock          = "lock"
)

// ErrHalfLock is among the causes when a version's period may be read and its hold
// may not, or the other way round.
var ErrHalfLock = errors.New("only a part of the lock may be read")

// Encryption is how a version is encrypted.
type Encryption uint8

// The ways, from the weakest on.
const (
	Unencrypted Encryption = iota
	// Builtin is what a store does to all its data, so that a write cannot ask for it.
	Builtin
	// StoreKey is encryption with the store's own keys, which a writer or a bucket has chosen.
	StoreKey
	UserKey
	// UserKeyTwice is S3's DSSE-KMS.
	UserKeyTwice
)

// Protection is how a store keeps a version, as far as a read shows.
type Protection struct {
	Encryption Encryption
	// Key is the user's KMS key or encryption scope, as a write names it.
	Key string
	// Class is what a write into the same bucket must ask for to get the same storage class.
	Class string
	// Locked says that the read showed a hold or a running period. False proves nothing.
	Locked bool
}

// HasOwnClass reports whether the class is other than the one that stores start with.
func (p Protection) HasOwnClass() bool {
	return p.Class != "" && p.Class != "STANDARD" && p.Class != "Hot"
}

// DropProtection records what a copy that is kept as stored lacks of its source's
// encryption and class.
func (d *Details) DropProtection(stored Protection) {
	source := d.Protection
	switch {
	case source.Encryption >= StoreKey && stored.Encryption == Unencrypted:
		d.Drop(AnyEncryption)
	case source.Key != "" && source.Key != stored.Key:
		d.Drop(KMSKey)
	case source.Encryption == UserKeyTwice && stored.Encryption != UserKeyTwice:
		d.Drop(SecondLayer)
	}
	if source.HasOwnClass() && source.Class != stored.Class {
		d.Drop(StorageClass)
	}
}
