// Package backups has tests only. They take backups for weeks, with the slips that
// operators and their jobs make, and run retention or a prune each day.
package backups
