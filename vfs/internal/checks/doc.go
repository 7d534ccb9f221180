// Package checks has tests only: those of package vfs that run on the cloud backends.
// In vfs itself, they would put every cloud's SDK into the go.sum of its importers.
package checks
