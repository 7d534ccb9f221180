// Package faults holds the tests that try to make the library lose data, bring
// deleted data back or report a false success. It has no code of its own.
// docs/architecture.md says what they check and how to run them for longer.
package faults
