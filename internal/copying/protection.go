package copying

// What a copy may lack of its source's protection.
const (
	Encryption   = "encryption"
	KMSKey       = "KMS key"
	StorageClass = "storage class"
	Lock         = "lock"
)

// Protection is how a store keeps a version, as far as a read shows.
type Protection struct {
	// Encrypted says that the store encrypts the version, with any key. Twice is for
	// S3's two layers.
	Encrypted, Twice bool
	// Key is the user's KMS key or encryption scope, as a write names it.
	Key string
	// Class is what a write into the same bucket must ask for to get the same storage class.
	Class string
	// Locked says that the read showed a hold or a running period. False proves nothing.
	Locked bool
}
