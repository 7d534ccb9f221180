// Package mirror copies a tree from any store to any other: its current files,
// its files at an earlier time, or its whole history.
//
// [vfs.Diff] compares a copy with its source.
//
// # When a file is skipped
//
// Only evidence shows that the target has a file's bytes. The first of these that applies
// decides:
//
//  1. The sizes differ, or the listed checksums agree.
//  2. Any checksums that the stores keep differ, or an MD5 or a SHA agrees. That takes a
//     request on each side, and a local file is hashed.
//  3. The copy's record, "versofssource", names the source as it is now.
//  4. A local file has the ETag of an upload in parts, for one of three usual sizes of
//     part.
//
// A CRC that agrees is not enough by itself, because files of one length that end in their
// own CRC all have the same one. Without evidence the file is copied, which leaves the
// record. A disk without extended attributes keeps none, so it gets a file under a KMS key
// again in each run. Both files are read where a record cannot help: from disk to disk, to
// Vault, and from a source without an ETag. A tool that rewrites a copy may keep its
// record. Where no checksums can be compared, only [Options.Checksum] finds that.
//
// # Failures
//
// A folder on disk that cannot be read stops a sync before any change, unless it is
// excluded. A dry run foretells the files that cannot be copied: archived versions, ".." or
// "//" on a disk, and "a" beside "a/b" on a disk or MinIO. It does not foretell a denial, a
// pipe or a socket in the source, or an empty folder in a file's way.
//
// A symbolic link below the target is a failure, unless the source has a link too, and both
// give the same bytes within their trees.
//
// # Removing
//
// The source is asked for each file once more. A file that it has after all stays, and
// fails. So does one whose folder is a symbolic link in the source. A file in the way of a
// folder, or a folder in the way of a file, is removed before the copies. That file, old or
// new, is then kept as "NAME.versofs-aside-…" until all copies have succeeded.
// [Options.MaxRemove] holds for each key range. A range may be empty, as long as the whole
// source is not.
//
// # History copies
//
// A history copy keeps no journal: the metadata of a file's newest version says how far it
// has come. docs/formats.md has the format. A run with nothing to do writes nothing. It
// costs the listings and one or two requests for each file, or one for each version of a
// file that was pruned in the copy. It does not change the tags or the metadata of a
// version that it has copied before. A copy from Azure gives a delete the time of the run.
//
// A run that ends without a failure finishes the earlier runs whose key ranges lie within
// its own. A run with a filter finishes only other filtered runs, and only if no file that
// it leaves out is behind its source. A copy of an unfinished copy is unfinished too, and
// so is one whose newest version of a file could not be read.
//
// Conditional writes cannot keep two runs from replaying one file: a deleted file is absent
// again, and on S3 equal bytes have one ETag. So runs whose ranges overlap take turns,
// through a file with a lease. The lease is a tenth of the running time, between 6 seconds
// and 2 minutes.
//
// A run that is frozen for longer can still land one step late. Any run deletes a late
// version for good. A late marker is deleted only by its own run, if that has the server's
// reply. Both take the right to delete versions, and versions=true on GCS and Azure. If
// that is refused, the run makes the right entry current again, and the file fails until
// the late version can be deleted.
//
// # Locks
//
// A lock is part of the write, and is read back afterwards. A period that has ended is no
// lock. A later run gives the copies the holds and longer periods that their sources have
// got since, and lifts nothing. The retention policy of a GCS bucket is carried as a
// governance period, because an object does not show whether that policy is locked.
//
// Locks cost up to two requests for each version in each run, unless the bucket says that
// it has none. If it has locks, or the role may read only periods or only holds, a lock
// that cannot be read is a failure.
//
// # Original times
//
// In a copy, what goes by times uses the source's. That costs a request for each copied
// version, and one for each file with deletes. What was later written or deleted in the
// copy itself has its own time.
//
// To find out whether a tree is in a copy, such an operation lists ".versofs-copy/" in each
// folder above it. For one file it first reads the metadata of the oldest version. None of
// these requests has to be allowed. If the role cannot tell, a prune by periods fails for a
// file with two versions that one run could have copied: they are less than a minute apart,
// plus a second for each MiB.
package mirror
