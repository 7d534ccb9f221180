package vfs

import "github.com/versofs/versofs/vfs/report"

// Event is the outcome of one entry.
type Event struct {
	// Version has no ID for [RemoveTree] on a versioned store, which lists none.
	Version Version
	Outcome Outcome
	// Err is set for Locked, where it holds a *LockedError, and for Failed.
	Err error
}

// Report says what an operation did. It comes back with an error too, and then
// counts what had been confirmed.
type Report = report.Report

// Tally counts the entries that had one outcome.
type Tally = report.Tally

// Failure is an entry that the store refused.
type Failure = report.Failure

// Outcome is what became of an entry. Each has its [Tally] in a [Report].
type Outcome = report.Outcome

// The outcomes.
const (
	Removed      = report.Removed
	Restored     = report.Restored
	Copied       = report.Copied
	Kept         = report.Kept
	Locked       = report.Locked
	Failed       = report.Failed
	HeldBack     = report.HeldBack
	ChangedSince = report.ChangedSince
)
