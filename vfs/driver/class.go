package driver

// Class is what a storage class means to somebody who reads or copies a version.
type Class int

const (
	// OtherClass is any that Traits.Classes does not name.
	OtherClass Class = iota
	// UsualClass is the one that a new bucket starts with. A copy to another store that
	// does not keep it has lost nothing.
	UsualClass
	// BilledClass can be read at once, and charges for each byte. It is read only on request.
	BilledClass
	// ArchivedClass cannot be read until the version has been retrieved.
	ArchivedClass
)
