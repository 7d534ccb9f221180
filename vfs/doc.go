// Package vfs treats a versioned object store as a file system that can really
// be deleted from.
//
// In a versioned bucket a delete only hides a file. So a [Path] has both:
// Remove keeps the history, and RemoveAllVersions deletes for good. The
// packages s3fs, gcsfs, azfs, memfs and localfs make paths; a [Mux] picks among
// them by URL.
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
// # Writing a backend
//
// Implement [driver.Backend], embed [Core] in a type of your own, make its values with
// [NewPath], and run the conformance suite in testing/vfstest.
package vfs
