// Package driver is the contract between versofs and a store. Only the authors of
// backends need it: package vfs has all that users do, and gives [Info], [Lock] and
// the errors their usual names.
//
// To write a backend, implement [Backend], embed vfs.Core in a path type of your own,
// make its values with vfs.NewPath, and run the conformance suite in testing/vfstest.
// docs/examples/mapfs is a whole one.
//
// # Steps
//
// Each method of a Backend makes one attempt and translates the answer. Package vfs does
// names, paging, the order of deletes, batching, retries, time-outs and reports.
//
//  1. Start from mapfs, a plain store. memfs is the shortest backend with every ability,
//     and vaultfs shows a versioned store that is no object store.
//  2. Turn the SDK's retries off. If one method makes several requests, set Traits.Metered
//     and put each through [Request].
//  3. Parse URLs with [ParseURL], and give the key to vfs.NewPath.
//  4. Export a Register function that calls the mux's Handle for each scheme, or
//     HandleShared if it makes a client. Do not register in init.
//
// # Errors
//
// Say what a failure means with [Classify]. Network failures need no kind.
//
//   - fs.ErrNotExist: no such key or version, or a delete marker.
//   - [ErrNoBucket]: no such bucket. If a 404 does not say which is missing, find out.
//   - fs.ErrExist, [ErrConflict]: a write's condition is not met. vfs checks whether an
//     earlier attempt has landed.
//   - [ErrUnknownOutcome]: a write may have landed, and cannot be tried again.
//   - [ErrChanged]: an entry was written again since its listing. It counts as kept.
//   - fs.ErrPermission: a denial, with the permission in its text. vfs checks whether it is
//     a lock.
//   - [ErrTransient], [ErrThrottled]: vfs tries again, and for the second slows down.
//   - errors.ErrUnsupported: an option that the store cannot take fails the write. A batch
//     is sent again entry by entry.
//
// For a lock, return a [*LockedError]. vfs fills in the details.
//
// # Rules that protect data
//
//   - A key is exact text. Escape it for the protocol, and do not clean or decode it.
//   - A zero [DeleteResult] says that the reply named the entry as deleted. If the reply is
//     unclear, set Unconfirmed, and a listing decides.
//   - With Permanent, destroy exactly the named version. Without it, ignore VersionID: on
//     GCS, naming a generation would make the delete permanent.
//   - List a file's versions and markers together, in the store's true order.
//   - Set Page.Now to the store's clock. Otherwise ages count by this machine's.
//   - Set Page.Seamless only if the page is known to start exactly where the one before
//     ended.
//   - A body of Size -1 can be read only once. Upload it in bounded memory, and retry the
//     parts yourself. Store nothing if a read fails. Call BeforeCommit before each attempt
//     at the last step.
//   - Write returns what the reply tells of the new version, above all its ETag and ID.
//
// # Further abilities
//
// vfs.Copy needs only the Backend, and keeps what the traits Metadata, Headers and Tags
// name. The target of a history copy needs Metadata or Marks. Each other ability is an
// optional interface:
//
//   - Copying on the server, and restoring: [Copier], [CopyTarget], [CopyChecker],
//     [Locator], [TagReader].
//   - History: [VersioningReader], [VersionLimiter], [HistoryHider].
//   - Locks: [Locker], [LockPeeker], [DefaultRetentionReader].
//   - Lifecycle rules: [LifecycleReader], [ExpiryReader].
//   - Others: [Signer], [UploadAborter], [EndpointNamer], [Disk].
package driver
