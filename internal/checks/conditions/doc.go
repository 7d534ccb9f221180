// Package conditions has tests only. Several clients change one file through conditions
// while replies are lost, and a linearizability checker judges what they were told.
package conditions
