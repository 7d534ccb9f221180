// Package vfstest is the conformance suite that every backend passes.
//
// It is safe to run on a real bucket: it works in a new folder of its own,
// purges that folder when it is done, and sets no lock unless [Store.Locks] says
// that it may. With go test -short it skips the tests that upload the most.
//
// [Run] checks names, errors, reads, writes, tags, copies, listings, every kind of
// deletion, history and locks. docs/examples/mapfs calls it. The store's clock has to run.
// Where it has whole seconds, a few tests wait for the next one.
//
// The folder's name starts with "vfstest-". It stays if the process is killed, perhaps with
// a legal hold in it, and if the bucket has a default retention period. Where a versioned
// bucket is opened as a plain store, its old versions stay.
package vfstest
