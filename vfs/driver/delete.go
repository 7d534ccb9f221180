package driver

// DeleteRequest asks to delete from 1 to Traits.MaxBatch distinct entries.
type DeleteRequest struct {
	// Entries are as List gave them. For a single Remove only Key is set.
	Entries []Entry
	// Permanent asks to destroy exactly the named versions. Otherwise VersionID
	// is ignored and each file is removed as a user would, keeping its history.
	Permanent bool
	// IfUnchanged, without Permanent, spares a file whose ETag is no longer the
	// entry's. Its result is ErrChanged.
	IfUnchanged      bool
	BypassGovernance bool
	// Tree is the prefix of the tree being deleted, or empty for one file. A
	// store with real folders removes those within it that become empty.
	Tree string
}

// DeleteResult is what became of one entry. The zero value means that the
// store's reply named it as deleted.
type DeleteResult struct {
	// Err is the refusal. An entry that was not there is fs.ErrNotExist, if the
	// store tells; for a listed entry, a listing then confirms that. A NullVersion
	// that was spared because it has been written again is ErrChanged.
	Err error
	// Unconfirmed says that the reply neither refused the entry nor clearly named
	// it as deleted. A listing then decides.
	Unconfirmed bool
	// Marked says that a delete that was not permanent added a delete marker.
	Marked bool
	// MarkerID is the version ID of that marker, if the reply names it.
	MarkerID string
}
