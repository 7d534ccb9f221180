// Package vaultfs is the backend for Vault's key/value engine, version 2.
//
// A file is a secret with the one field "file", in base64, as kops wrote it. The
// store is always versioned. Vault has no delete markers, keeps ten versions of
// a key by default, and does not let a soft-deleted version be read. See
// docs/stores.md for what follows from that, and deploy/policies for the policies.
//
// # Clients
//
// The package does not log in, renew a token or run a token helper: do that in [WithToken].
// For a client certificate, use [WithHTTPClient]. A redirect is never followed, so the
// token goes only to the server in the URL. For five seconds after a change, a read that
// does not show it is repeated, because a standby may lag. Vault denies a mount that does
// not exist, so only a token whose policy covers it gets vfs.ErrNoBucket.
//
// # Files
//
// A name cannot hold an unprintable character, or an empty, "." or ".." element. A file has
// no content type, metadata or lock, and never over 24 MiB. ReadDir shows a folder for as
// long as it holds a deleted file. A listing costs a request for each folder and each key.
// One of histories also reads each version whose size it shows.
//
// Every write is a check-and-set, so cas_required is no obstacle, nor is OpenBao's
// metadata_cas_required. That check does not see a delete or an undelete in the moment
// before the write. No checksum is stored, because the metadata would show it to those who
// may not read the secret.
//
// # Versions
//
// A version's ID is Vault's number. With delete_version_after, a version counts as deleted
// once its time has come, and an undelete starts that period again.
//
// Restoring the latest version is Vault's undelete: it adds no version, and views no longer
// show that the file was deleted. Restoring an older one is a write, so it needs room. To
// know the limit, it reads the mount's config, unless the key's own max_versions leaves
// room. A soft-deleted older version is undeleted first, and its time of deletion noted.
// None is ever undeleted only to be read.
//
// # Deleting
//
// A purge or a prune destroys versions, and deletes the key's metadata and settings with
// the last one. Destroying the latest never makes an older one current. A key with only
// destroyed versions shows as one delete marker. A key that has settings and never had data
// is not listed, and only a full purge takes it.
//
// # History copies
//
// A file is not copied to a key that would drop one of its versions, or that has
// delete_version_after. Vault allows 64 entries of custom metadata, the user's included,
// and that bounds the versions too. A version that was deleted and then written over stays
// readable, so that it can be copied out again. A key's own custom metadata is not copied.
//
// From Vault, a deletion and its time are copied, but not the soft-deleted version. To copy
// that too:
//
//  1. Purge the file in the target, if a copy has already gone past that version.
//  2. Run "vault kv undelete -versions=N" on its key, and copy.
//  3. If the file came back to life, remove it and copy once more. That delete has a new
//     time.
package vaultfs
