// Package backups has tests only. They take backups for weeks, with the slips that
// operators and their jobs make, and run retention or a prune each day. Others run retention
// on every backend: in its own package, they would put every cloud's SDK into the go.sum
// of its importers.
//
// No series may lose its newest good backup, and a healthy one must be thinned. The tests
// take -seeds N, -from N and -mutants.
package backups
