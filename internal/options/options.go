// Package options says which of the sweep options each operation takes.
package options

import (
	"reflect"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
)

// Operation is a row of the table. Its text is the operation's name in errors.
type Operation string

// The operations that take a vfs.SweepOption.
const (
	Remove        Operation = "remove"
	Purge         Operation = "purge"
	PurgeCopied   Operation = "purge copied"
	Prune         Operation = "prune"
	PurgeVersion  Operation = "purge version"
	PurgeVersions Operation = "purge versions"
	Restore       Operation = "restore"
	RestoreTree   Operation = "restore tree"
	Undelete      Operation = "undelete"
	ListVersions  Operation = "list versions"
	Measure       Operation = "measure"
	Split         Operation = "split"
	SetRetention  Operation = "set retention"
	Retain        Operation = "retain"
	Sync          Operation = "sync"
	Diff          Operation = "diff"
	AbortUploads  Operation = "abort uploads"
)

// everywhere are the fields of vfs.SweepOptions that cannot narrow an operation,
// so that one set of options can serve many calls.
const everywhere = "DryRun AllowRoot AllowManaged BypassGovernance Now Concurrency RequestRate Progress Events Logger"

// taken has each operation's other fields. A field that stands in no row is refused by all.
var taken = map[Operation]string{
	Remove:        "Filter KeyRange",
	Purge:         "Filter KeyRange LockCheck NoLockCheck OnlyDeleted DeletedFor",
	PurgeCopied:   "Filter KeyRange LockCheck NoLockCheck",
	Prune:         "Filter KeyRange LockCheck NoLockCheck",
	PurgeVersion:  "Filter LockCheck NoLockCheck ExposeOlder",
	PurgeVersions: "Filter LockCheck NoLockCheck",
	Restore:       "Filter",
	RestoreTree:   "Filter KeyRange RemoveNewer AllowEmpty ExposeOlder",
	Undelete:      "Filter KeyRange DeletedSince ExposeOlder",
	ListVersions:  "Filter KeyRange",
	Measure:       "Filter KeyRange",
	Split:         "",
	Sync:          "Filter KeyRange",
	Diff:          "Filter KeyRange",
	SetRetention:  "",
	AbortUploads:  "Filter KeyRange",
	Retain:        "LockCheck",
}

// Takes reports whether a field of vfs.SweepOptions is in op's own row.
func (op Operation) Takes(field string) bool {
	return slices.Contains(strings.Fields(taken[op]), field)
}

// Collect applies options, skipping nil ones.
func Collect[T any, O ~func(*T)](opts []O) T {
	var set T
	for _, opt := range opts {
		if opt != nil {
			opt(&set)
		}
	}
	return set
}

// For is Collect for sweep options. It fails if one is set that op does not take.
func For[T any, O ~func(*T)](op Operation, opts []O) (T, error) {
	set := Collect(opts)
	allowed, fields := strings.Fields(everywhere+" "+taken[op]), reflect.ValueOf(set)
	for i := range fields.NumField() {
		if name := fields.Type().Field(i).Name; !fields.Field(i).IsZero() && !slices.Contains(allowed, name) {
			return set, errs.Invalid("With%s does not apply to this operation", name)
		}
	}
	return set, nil
}
