// Package driver is the contract between versofs and a store. Only the authors of
// backends need it: package vfs has all that users do, and gives [Info], [Lock] and
// the errors their usual names.
//
// To write a backend, implement [Backend], embed vfs.Core in a path type of your own,
// make its values with vfs.NewPath, and run the conformance suite in testing/vfstest.
// docs/examples/mapfs is a whole one.
package driver
