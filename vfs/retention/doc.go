// Package retention decides which backups to keep, and removes the others for
// good.
//
// A [Layout] says what a backup looks like, and a [Policy] which ones stay.
// [Run] does the whole job from one listing. Its three steps are also offered
// apart: [Find] lists, [Policy.Plan] decides without any I/O, and [Apply] carries
// out a plan, which may have been saved as JSON in between.
//
// Whatever the policy and the clock say, each group keeps its newest complete
// backup, unless [Policy.ExpireIdle] retires it. A file that the layout does not
// match is never touched.
//
// # Options
//
// Find, Apply and Run take vfs's sweep options, but for those that choose files or
// versions, such as WithFilter. Ages go by the store's clock, unless WithNow is given.
//
// # Limits
//
// A listing with more than two million backups, or with more than ten million
// versions in them, is refused as soon as that shows.
//
// A pattern has at most 1,000 bytes, also with its repetitions written out.
//
// # Series
//
// The names of one series may differ only in their time, and in a compression's ending such
// as ".gz". A pattern without a time part needs a group part, a node part or
// [Layout.OneSeries]. With any of them, a series is still refused if it mixes backups with
// checksums, logs or temporary files. Those are known by an ending such as ".sha256",
// ".log" or ".part", or by a leading dot.
//
// A name whose time does not parse is ignored. A time format is refused if day and month
// fit better swapped, or a year of two digits fits better elsewhere: a name can only be
// read that way, or the times of writing agree only that way.
//
// A backup that may be newer than the names show stays as [KeepNewest]: the clocks went
// back, the newest name was dated ahead, or the last one written was dated back. Backups
// with the same time, such as a dump and its compressed form, count as one.
//
// # Write times
//
// Without a time part, a backup's time is when it was written. One that was undeleted,
// restored or carried by a history copy keeps the time of its origin. On a versioned store
// that costs a request for each backup.
//
// A version without our mark may be another tool's restore, if an older one has its
// checksum. It stays as long as its age allows, and takes no other's place. A role that may
// not read takes any older version of the same size for that sign, and is refused where the
// folder may be in a history copy. A plan is also refused if it would remove the backup
// with the latest date in its name. [Layout.ByWriteTime] overrides these refusals.
//
// # Companions
//
//   - A lock on a backup or on its companion keeps both.
//   - A companion without its backup, or a backup without a required companion, is
//     [Incomplete]. It stays while a kept backup has its time, or its name with a further
//     ending.
//   - A file that could be the companion of two backups is ignored.
//   - If the pattern matches a companion whose backup is missing, that may be a backup
//     itself, so nothing is deleted. Checksums and signatures are excepted.
//
// # Sizes
//
// A backup's size is that of the versions which a restore would read. Each required file is
// also compared by itself, so name the files that matter as required. A backup under 16 KiB
// that has under 1% of the earlier size never counts. Sizes cannot show a failure that
// takes less than half away from one backup to the next. Where the role may not see sizes,
// nothing is removed.
//
// # Idle and stale series
//
// Make [Policy.ExpireIdle] longer than any pause between two backups of one node. Write
// times and deletions count as well as names, so a freshly copied node is not idle. With a
// group part too, the nodes of each group are compared apart. Pinned backups stay, and so
// do those of unknown age.
//
// On-demand and forced backups neither expire nor go stale. Nor do k3s snapshots whose node
// reads as "WORD-" and another node, as one saved with the name etcd-snapshot-WORD does.
// They count as a node's if there are five or more, and most have one minute of the hour.
//
// [Policy.MaxAge] also fails an empty tree, and a dry run. A backup whose name has only the
// date counts from when it was written on that day. Without MaxAge, the command adds a note
// if a group's newest backup is over a week old, and twice as old as the gap before it.
//
// # Other tools' trees
//
// The keys of the one listing tell such a tree, also where the root is inside one:
//
//   - gardener: v2/Full-… or v2/Incr-…, also under v1/.
//   - WAL-G: basebackups_005/, wal_005/, binlog_005/ or oplog_005/.
//   - barman: base/TIME/backup.info, or segments in wals/.
//   - kopia: kopia.repository, or its pack files.
//   - restic: files named by a hash in data/XX/, index/, keys/ or snapshots/.
//   - Velero: backups/NAME/velero-backup.json, or a restore's logs.
//
// Such a tree beside the backups is only ignored, if the layout finds no backup in it. A
// backup that is a folder with a time in its name may hold a copy of one, and stays or goes
// whole.
//
// # Removing
//
// Backups are removed in waves, and the oldest start first. At most 2,560 folders are
// partly deleted at any moment. Each version's lock is read first, unless the bucket says
// that it has no locks. Every GCS bucket can have them.
//
// With [Policy.HideLocked], a backup stays [Locked] if it has a null version, if only its
// older versions are locked, or if the store refuses the soft delete.
//
// Azure deletes a current version in two steps. A crash between them leaves a single-file
// or unfinished backup as [KeepUnknownAge], until it is purged. Azure's deletes have no
// date, so a deleted backup's grace period cannot end there: the run thins the others, and
// fails.
//
// Names without a time may be reused. In an S3 bucket without versioning, each such file is
// therefore listed again just before its delete, and spared if it has been rewritten.
package retention
