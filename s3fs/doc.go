// Package s3fs is the versofs backend for Amazon S3 and the stores that speak
// its protocol.
//
// [New] takes a client of the AWS SDK; [Open] makes one from a URL and the
// environment. A bucket is a versioned store whatever its versioning state:
// [Path.Remove] keeps what history the bucket keeps, and
// [Path.RemoveAllVersions] deletes for good. Directory buckets, which have no
// versions, are plain stores.
//
// # Opening
//
// Neither New, Open nor [Register] sends a request. Each Open has its own connections, so
// open once and use Join, or use a mux. A URL's option overrides a Go option, which
// overrides the environment: docs/stores.md lists them. An empty variable counts as unset.
// The SDK's retry and checksum settings do not apply.
//
// Outside AWS, a write that is a path's first request is preceded by a HEAD of the bucket.
// It tells which server this is, and may be denied.
//
// # Checksums
//
// Every write stores a CRC32C of the whole content, which the store verifies. A store that
// ignores or refuses it verifies Content-MD5 instead. A copy on the server keeps its
// source's checksum, or asks for a CRC32C. A copy in parts gets the store's default.
//
// A whole read is checked against the first that the object has: a checksum of the content,
// one of the parts, or the ETag. For parts, that takes one or two further requests, or one
// for each if they are uneven.
//
//   - An ETag is no checksum under SSE-KMS, or under any encryption outside AWS.
//   - Only the length is checked if the store has no checksum, or does not tell the sizes
//     of the parts, as Ceph 16.
//   - On AWS, a file under KMS shows its checksum only to a role with kms:Decrypt.
//   - If a proxy unpacks a compressed file, as Cloudflare does, it is asked for once more
//     with Accept-Encoding.
//
// # Large files
//
// A file above the part size is a multipart upload. If its length is known, all parts have
// one size. That is raised to as much as 64 MiB so that 1,000 parts are enough, and beyond
// that only so that 10,000 are. The upload holds 32 MiB, or two parts. Otherwise the parts
// double after each thousand, up to 64 MiB, and it holds up to 128 MiB. A failed upload is
// aborted. Of two overlapping uploads of one key, the one that started last is current.
//
// A version above 1 GiB is restored in parts, unless that would lose its tags or
// annotations. Above 5 GiB parts are the only way. The restore then fails if the role may
// not read tags, or if the version has annotations, unless [WithoutTags] is given. If the
// role may not list annotations, it succeeds without any and logs a warning. The copy of a
// version that was retrieved from an archive is not archived.
//
// # Features of AWS
//
// An event hold reads as a legal hold. Setting a retention keeps it, and releasing the
// legal hold fails while it is on. Both need s3:GetObjectRetention to see it.
//
// The listings of a directory bucket are not split, and its checksum is CRC32. The SDK's
// session requests are neither counted nor rate-limited.
//
// # Other servers
//
// If a store answers 501 to a batch delete, or denies it as a whole, entries are deleted
// one by one. If it answers 501 to a listing of versions, they are deleted plainly. If it
// ignores version IDs, the delete fails. If it refuses the governance bypass on a bucket
// without locks, the delete is sent without it.
//
// Some stores ignore the conditions of a write, so the file is also checked with a HEAD
// just before. If the role may not read it, the server alone decides.
//
// A listing is asked for one more page if it ends at a round size: 100 entries or more, or
// as many as were asked for. A store that stops silently at fewer is not noticed. Neither
// is a wrong order among old versions with the same time. With pages of one entry, an
// operation can fail.
//
// # MinIO
//
//   - It lists nothing in "f/" while the file "f" has any entry. So a write below a live or
//     removed file fails with vfs.ErrConflict. That takes a HEAD for each folder above,
//     whose answer is kept for a minute. A role that may not look writes unchecked.
//   - Where another client has made such a pair, an operation on the tree "f" fails, and so
//     does a purge of "f/child". One on a folder above can miss "f/child" without an error.
//   - It ignores conditions on a delete and on a copy, and lets If-Match pass once the file is
//     removed. So a conditional write that races with a removal can bring the file back.
//   - A write waits while a download of the same file is open and unfinished.
//   - It drops a website redirect.
//   - A listing that starts at a key can end early. So its listings are not split, and each
//     shard lists the whole tree.
//   - ReadDir may show a folder whose files are all removed.
//   - The release of January 2025 stores no CRC with a copy on the server. So a copy from or
//     to a KMS key is streamed. A restored version under such a key has no checksum. Nor has
//     a plain file's copy that only the bucket's default puts under one.
//
// # Ceph
//
//   - While versioning is enabled, it ignores If-None-Match. While it is suspended,
//     CreateFile of a removed file fails as if the file existed.
//   - It refuses a put with If-Match even if the file is unchanged, which gives
//     vfs.ErrConflict.
//   - It drops the lock of a multipart upload, and can drop the tags of a copy. They are
//     set afterwards, or the write fails. If the reply to such a copy is lost, a restore
//     can succeed without the tags.
//   - With pages of one entry, a listing fails at a null delete marker.
//
// # SeaweedFS
//
//   - A page of versions can lack "a.txt" beside "a/", or "db" beside "db.1". Further
//     requests fetch those.
//   - It lists current files out of order, so their listings are not split. It does not
//     list folder placeholders as versions.
//   - It lists a null version last, and dates versions in whole seconds. Within one second,
//     that version's place is a guess.
//   - It serves a folder's name as an empty file. A listing tells the two apart.
//   - A copy on the server keeps the source's metadata beside the new, so the marks of a
//     history copy are blanked.
//   - It gives a lock the same error as a denial. Telling them apart takes the right to
//     read locks.
//   - Parts that it has copied have no MD5. Where the ETag of an upload in parts does not
//     fit, the file is read a second time, and passes if both reads agree.
//   - Like versitygw, it lists a control character as U+FFFD. A listing whose page ends on
//     such a key can fail.
//
// # versitygw
//
//   - It dates an old version by its replacement, and a marker by the write under it. The
//     true times come from the version IDs, which are ULIDs. A null version has a known
//     time only while it is current or directly under the current marker.
//   - It loses its place inside a history, so each history is listed whole, and held in
//     memory.
//   - It lists in whole seconds. Among the entries of the second of its replacement, an old
//     null entry's place is a guess.
//   - A listing of versions can lack the placeholder "a/" where a page ends on a key such
//     as "a.txt".
//   - It cannot hold "f/child" beside a live or removed "f". ReadDir may show a folder
//     whose files are all removed.
//   - It takes a delete marker for an existing file, so CreateFile of a removed file needs
//     s3:ListBucketVersions. Two racing calls can both succeed if the version under the
//     marker is gone, or if the first writes that version's bytes again.
//   - A condition is not atomic against a removal or a restore of that moment, so two
//     clients can hold one lock file.
//   - A HEAD shows no lock of an old version, so a lock takes two requests.
//   - It ignores encryption and storage classes, which fails the write afterwards.
//   - If the current entry is purged with vfs.WithExposeOlder, a null version takes its
//     place even if others are newer.
package s3fs
