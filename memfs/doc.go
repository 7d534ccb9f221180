// Package memfs is a store in memory, for tests.
//
// A store is plain by default. With [WithVersions] it behaves as a versioned S3
// bucket with Object Lock does, and [WithClock] puts its time in the caller's
// hands, so that clean-up code can be tested without a server and without
// sleeping. [Path.Dump] shows what is really stored.
//
// As on AWS, every Remove in a versioned store adds a marker, even for a missing file.
// Package vfs does not learn the clock of WithClock, so give vfs.WithNow too. There are no
// permissions, archive classes or failing requests. An ACL and encryption are only
// recorded.
//
// After [Register], a mux makes a bucket when a URL first names it. The first URL with
// versions=true enables its versioning. A path without that option then sees only current
// files, and its deletes leave their history.
package memfs
