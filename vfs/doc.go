// Package vfs treats a versioned object store as a file system that can really
// be deleted from.
//
// In a versioned bucket a delete only hides a file. So a [Path] has both:
// Remove keeps the history, and RemoveAllVersions deletes for good. The
// packages s3fs, gcsfs, azfs, vaultfs, memfs and localfs make paths; a [Mux] picks
// among them by URL.
//
// # Index
//
//   - Paths: [Path], [Mux], [JoinExact], [Key], [Rel], [IsFolder], [IsVersioned], [AbilitiesOf], [Wrap], [As].
//   - Files: the methods of [Path], [Walk], [WalkLevel], [List], [ListLevel], [FS], [ReadOption], [WriteOption].
//   - History: [Versions], [TreeVersions], [DeletedFiles], [MeasureUsage], [AsOf], [Now], [HistoryOf].
//   - What a change keeps: [VersioningEnabled], [SurvivesRemove], [SurvivesWrite], [CheckHistory].
//   - Going back: [Restore], [RestoreTree], [Undelete], [UndeleteTree].
//   - Deleting: [RemoveTree], [Purge], [PurgeTree], [PurgeVersion], [PurgeVersions], [Prune], [PruneTree].
//   - Locks: [ReadLock], [SetRetention], [SetLegalHold], [HasLocks], [LockedError].
//   - Results: [Report], [Event], [OpError], [Observe].
//   - Showing an error: [HintOf] gives its advice, and [Causes] its causes without credentials.
//   - Beside a copy: [TypeByName] gives a file's content type, [DiffProperties] compares two
//     files' properties, and [EndpointOf] tells two servers with one URL apart.
//   - Only for the authors of backends: [Core], [NewPath], and package [driver].
//
// # Names
//
// A path names one key. File operations address exactly that key. Tree
// operations address the keys under it: the tree "a" is "a/x" and "a/y/z",
// never "ab" and never the file "a". A key that ends in a slash is a folder
// placeholder: it is not listed as a file, and it goes with its tree.
//
// # Deleting
//
// The functions that delete share one streaming engine and one [Report]. They promise:
//
//   - Only what was named is deleted.
//   - The past never comes back. A file's current entry is deleted in a later
//     request than its older versions, and only once they are known to be gone.
//   - A nil error means that the store confirmed every deletion.
//   - One refusal does not stop the rest.
//   - A call that is cancelled or killed can be run again, and finishes the job.
//   - Memory does not grow with the number of versions or of failures.
//
// # Options
//
// Every function with a [SweepOption] accepts [WithDryRun], [WithAllowRoot],
// [WithBypassGovernance], [WithNow], [WithConcurrency], [WithRequestRate],
// [WithProgress], [WithEvents] and [WithLogger]. Each other option says where it
// applies. Elsewhere it is an error.
//
// # Errors
//
// A missing file gives a bare [*io/fs.PathError] around [io/fs.ErrNotExist],
// and nothing else matches that error: not a missing bucket ([ErrNoBucket]),
// nor a missing credentials file. Any other error of an operation is an
// [*OpError], and [errors.As] also reaches the SDK's error.
//
// # Paths without their history
//
// A path on GCS, Azure or memfs that says neither versions=true nor versions=false is a
// plain store, but does not pretend that there is no history. A purge and retention are
// plain deletes there, and [CheckHistory] fails if that would leave a history. A prune and
// [WithOnlyDeleted] fail where the bucket keeps or has one. [MeasureUsage], [MeasureFile],
// [DeletedFiles] and a URL with at= reach it. With versions=false, all of these see only
// current files.
//
// # Pruning
//
//   - If the current version and all that [PrunePolicy.Keep] keeps are empty, the newest
//     with data stays too.
//   - A delete marker is deleted once nothing older is left. In a file with over 10,000
//     markers, so are those that change no read.
//   - A file fails, and is left alone, if neither the listing nor a look-up shows its
//     current version.
//   - A file's time of deletion is that of the delete that hid its data. A later marker
//     counts only once a purge has taken all that is older.
//   - A prune, and a purge by age, fail for a file whose times disagree with the store's
//     order by over a second.
//
// The rules for backups, from Last on, apply to each file by itself:
//
//   - A version's time is that of its write. One that is dated over 15 minutes ahead stays,
//     and fills no place.
//   - A file fails if a version has no date, or if the caller may not see its sizes. Of the
//     versions whose size nobody can see, the newest stays.
//   - A second run removes nothing more. Sizes aside, daily runs keep what one run at the
//     end would. The exception is Oldest with Within: when a period's oldest version ages
//     out, earlier runs have deleted the rest of that period.
//   - On GCS and Azure a run thins a file's newest 100,000 versions. If there are more, the
//     file fails, and the next run goes on.
//
// The parts of an unfinished upload are read again just before its abort, and once more to
// confirm it. If a part arrives between that read and the abort, the upload is still lost.
//
// # Locks
//
// A known lock does not match [io/fs.ErrPermission]. Some stores answer a lock with a bare
// denial, so the version's lock is then read. If it may not be, the error stays a denial,
// and says that it may be a lock. Putting a bypassed lock back on GCS or Azure can take
// five seconds after a cancel, and does not wait for the rate cap. A bucket's default
// retention applies to a restored copy.
//
// # Copying a file
//
// The server makes a copy within one S3 endpoint, one Azure account or GCS. If it refuses,
// the data is streamed. A damaged file of up to 5 MiB is read again, twice at most.
// [CopyResult] names what the target drops:
//
//   - S3: metadata past 2 KB, and tags with tags=false.
//   - GCS: tags, metadata past 8 KiB, and S3's Expires and website redirect.
//   - Azure: the same two headers, metadata that it refuses or past 8 KiB, and tags with
//     characters other than ASCII letters, digits, space and "+-./:=_".
//   - Any store: tags that the caller may not read or write, and in a stream GCS's custom
//     time.
//
// Two losses cannot be reported. S3 does not tell a role without the right to read tags
// that there are any. And only a copy on the server keeps S3's annotations and GCS's object
// contexts.
//
// AWS, GCS, Azure and Vault encrypt every file. Any other S3 server is asked for the
// bucket's default, and one that does not tell is refused for data under a KMS key. Such a
// copy is looked at afterwards, if the role may read it, and is deleted for good if it is
// not encrypted after all.
//
// A link of [SignedURL] follows later writes if the store is plain, the version is null, or
// the signer may not read by ID. Its life counts by this machine's clock.
//
// # Comparing
//
// [Diff] goes by the same evidence as package mirror. It refuses one bucket under two
// addresses, but cannot tell a mounted bucket. Without History, a bucket may be compared
// with a replica that S3 marks as one.
//
// With Checksum, a CRC is no proof, nor is Azure's Content-MD5 or an ETag of versitygw.
// What one store cannot keep is no difference, and neither is the type that a store gives
// to a file without one, nor more protection. Tags that may not be read make a file
// unknown.
//
// With History, several delete markers in a row are one deletion, and a marker that hides
// nothing is none. Against a store without markers, a deletion that lasted no time does not
// count. A time of deletion is not compared if Azure is the first side, and is unknown if
// it is the second. A file with Azure snapshots is unknown, and so is one with a version
// that Vault lets nobody read.
//
// [PurgeCopied] deletes a version if the copy has one with the same time and bytes, a
// current version also if the copy's current file has its bytes, and a marker if the copy
// has that delete. Unless both stores have computed the same MD5 or SHA, it reads both
// sides. A live file stays if its copy is deleted, or is set to be. A folder on disk may be
// a mounted bucket, so it writes an empty file ".versofs-probe-…" there for a moment, and
// looks for it in the bucket.
//
// # Retries and limits
//
// The SDKs' retries are off, so that a cap on the request rate holds. docs/scripting.md
// says how long each kind of failure is tried. Of a batch, only the entries that failed are
// sent again. A throttled sweep slows down until about a tenth of its entries are refused.
// Retry-After is honoured up to five minutes. A call that makes several requests fails
// within 15 minutes of a stall, and a slow transfer is never cut.
//
// A key has at most 1,024 bytes, or on Azure characters. The concurrency is at most 1,024.
// One request deletes up to 1,000 entries on S3, 100 on GCS, 256 on Azure and one on Vault.
// On GCS and Azure, a purge or a prune lists a history of over 5,000 versions twice.
//
// # Writing a backend
//
// Package [driver] says how.
package vfs
