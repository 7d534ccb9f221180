package driver

import "context"

// Copier is a [Backend] whose server can copy a version. Restoring needs that.
type Copier interface {
	// PrepareCopy looks at the version that is to be copied, and changes nothing. The Info
	// is what a Stat of it would give. It fails as a [Copy] does.
	PrepareCopy(ctx context.Context, req CopyRequest) (Copy, Info, error)
}

// Copy is a version that is ready to be copied. It holds nothing that must be released.
//
// Unless it is a restore, some failures make vfs read and write the data instead:
//
//   - [ErrMustStream], [ErrChanged], fs.ErrNotExist and fs.ErrInvalid, for this version;
//   - errors.ErrUnsupported, fs.ErrPermission and [ErrNoBucket], for the rest of the run.
//
// So a failure that comes after the copy was made must be of none of these kinds.
type Copy interface {
	// Write is Backend.Write with that version's content in the place of Body and Size.
	// Where the request has no Tags, the copy keeps the source's.
	//
	// Minutes may have passed since the look, and Write is called again after a transient
	// failure. It must fail if the version has been destroyed or replaced meanwhile.
	Write(ctx context.Context, req WriteRequest) (Info, error)
}

// CopyChecker is a [Copier] whose restore can cost the file another version.
type CopyChecker interface {
	// CheckCopy fails unless restoring this version is known to destroy nothing. It
	// changes nothing, and is called before each restore and in a dry run.
	CheckCopy(ctx context.Context, from Entry) error
}

// CopyRequest asks for a copy on the server.
type CopyRequest struct {
	// Source is this backend, or one whose [Place] has the same Protocol and Service.
	Source Backend
	// From has the source's Key, and its VersionID or none for the current version. If it
	// has an ETag, that tells the listed version from a later one under the same ID.
	From Entry
	// Restore says that a version is copied onto its own key, and must lose nothing but
	// its lock. A store that can undelete the newest version in its place may do that
	// instead. vfs may have checked the conditions only by a listing.
	Restore bool
}

// CopyTarget is a [Backend] that can tell what would become of a copy, so that a dry run
// can too. Any other is taken to keep all that its [Traits] name.
type CopyTarget interface {
	// CheckKey refuses, without I/O, a key that cannot be written.
	CheckKey(key string) error
	// Fit removes the headers, metadata and tags that a write would be refused for. The
	// copy then names their loss. Metadata whose name starts with "versofs" must stay.
	Fit(o *WriteOptions)
	// Encrypts reports whether a write that does not ask for it is stored encrypted.
	Encrypts(ctx context.Context) (bool, error)
	// CheckLock fails with errors.ErrUnsupported if a write cannot have such a lock,
	// although the store has others.
	CheckLock(ctx context.Context, lock Lock) error
}
