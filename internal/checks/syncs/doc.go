// Package syncs holds the schedules that try to make a copy lose data, hold wrong
// bytes or report a false success. It has no code of its own.
// docs/architecture.md says what they check and how to run them for longer.
package syncs
