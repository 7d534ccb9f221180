package result

import (
	"fmt"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// The exit statuses.
const (
	ExitDone = iota
	ExitFailed
	ExitUsage
	ExitLocked
	// These two are for --exit-code, of diff and audit.
	ExitDifferent
	ExitUnverified
)

// Kind is error.kind in the JSON output.
type Kind string

// The kinds.
const (
	KindUsage       Kind = "usage"
	KindInterrupted Kind = "interrupted"
	KindLocked      Kind = "locked"
	KindNotFound    Kind = "not-found"
	KindNoBucket    Kind = "no-bucket"
	KindPermission  Kind = "permission"
	KindCredentials Kind = "credentials"
	KindUnreachable Kind = "unreachable"
	KindConflict    Kind = "conflict"
	KindUnsupported Kind = "unsupported"
	KindTooMany     Kind = "too-many"
	KindManaged     Kind = "managed"
	KindUnprotected Kind = "unprotected"
	KindStale       Kind = "stale"
	KindDamaged     Kind = "damaged"
	KindExpiring    Kind = "expiring"
	KindDanger      Kind = "danger"
	KindDifferent   Kind = "different"
	KindUnverified  Kind = "unverified"
	KindOther       Kind = "other"
)

// Problem is an error in the command's own words: a cause, and advice.
type Problem struct {
	Exit    int    `json:"-"`
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	// Flag settles a guard's refusal.
	Flag string `json:"flag,omitempty"`
}

func (p *Problem) Error() string { return p.Message }

// Exitf makes a problem with any exit status.
func Exitf(exit int, kind Kind, format string, args ...any) *Problem {
	return &Problem{Exit: exit, Kind: kind, Message: ui.OneLine(fmt.Sprintf(format, args...))}
}

// Usagef makes a problem of wrong usage, which promises that nothing was changed.
func Usagef(format string, args ...any) error { return Exitf(ExitUsage, KindUsage, format, args...) }

// Failf makes a failure.
func Failf(kind Kind, format string, args ...any) error {
	return Exitf(ExitFailed, kind, format, args...)
}

// NotFoundf makes the failure of a name that leads to nothing.
func NotFoundf(format string, args ...any) error { return Failf(KindNotFound, format, args...) }
