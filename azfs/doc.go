// Package azfs is the Azure Blob Storage backend.
//
// By default a container is a plain store: RemoveAllVersions is a Remove, and
// needs no further right. [WithVersions] makes it a versioned store, whose
// versions and snapshots can be listed, read, restored and destroyed. Either
// way, an account's soft delete keeps deleted data until its period ends.
//
// # Clients
//
// [New] takes a client of your own, for a sovereign cloud or a particular credential. For
// [Open], docs/stores.md lists the variables. If a URL names another account than they do,
// a connection string is an error, and a key or a token is not used.
//
// The SDK's API version is newer than Azurite and some accounts know, so requests ask for
// 2021-12-02. Listing from a key and the Smart tier ask for 2026-02-06: without it a tree
// is listed in one piece. A link signed under Entra ID needs 2026-04-06. To ask for another
// version, give New a client with a per-call policy that sets the header x-ms-version.
//
// # Versions
//
// A version's ID is the time of its write. A snapshot's is "snapshot:" and its time. A blob
// from before versioning has the ID null until it is replaced or deleted. It is not
// restored over, unless the container has version-level immutability: save a copy, and
// write or remove the blob first.
//
// The ModTime of an append or a page blob is that of its last write. A view of an earlier
// time finds the version before it, or no file.
//
// A restore fails, and changes nothing, in these cases:
//
//   - The version has index tags, and the caller may not read or write tags.
//   - The version is archived, or the current blob is.
//   - Without a SAS, the version's encryption scope is not the container's default. Read
//     it, and write it with vfs.WithKMSKey.
//   - With a SAS, the version is a page or an append blob.
//
// # Deleting
//
// Remove fails with vfs.ErrConflict for a blob with snapshots or a lease. A purge still
// deletes a leased blob's older versions and snapshots.
//
// Azure cannot delete a current version by its ID. A purge deletes the blob if it is
// unchanged, and then the version that it has become. After a failure between the two, the
// file reads as missing, and the next purge finishes it.
//
// Setting a lock needs a container with version-level immutability. A time-based policy on
// the container gives a lock without a mode or a date. On a plain store,
// vfs.WithBypassGovernance lifts nothing.
//
// # Writing
//
// The names of metadata have letters, digits and "_", with no digit first, and the values
// are ASCII. A storage class is the access tier, and a KMS key the encryption scope. There
// are no ACLs.
//
// A file over 5 MiB goes in blocks, and can have 2.3 TiB. If another write to its name
// finishes first, it fails with vfs.ErrConflict. Every write stores the file's MD5, and a
// whole read of a block blob is checked against it. A page or an append blob has no
// checksum, and a streamed copy makes a block blob of it.
//
// # Folders
//
// In a hierarchical namespace, directories are folders. Removing a tree removes those that
// it empties, and Remove removes an empty one. In other accounts, Hadoop, BlobFuse and
// AzCopy mark a folder with an empty blob that has the metadata hdi_isfolder. That is
// listed as a folder, is not copied, and is deleted with the tree above it.
package azfs
