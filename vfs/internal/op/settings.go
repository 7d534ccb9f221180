package op

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/report"
)

// Settings holds what the sweep options of package vfs set, which document them.
type Settings struct {
	DryRun           bool
	AllowRoot        bool
	AllowManaged     bool
	BypassGovernance bool
	ExposeOlder      bool
	RemoveNewer      bool
	RemoveMarkers    bool
	AllowEmpty       bool
	LockCheck        bool
	NoLockCheck      bool
	MayLoseMetadata  bool

	KeyRange     history.Range
	OnlyDeleted  bool
	DeletedFor   time.Duration
	DeletedSince time.Time
	Until        time.Time
	Now          time.Time
	// Files is sorted. It is nil for all files.
	Files []string

	Verify verify.Scope
	Check  verify.Check

	Concurrency int
	RequestRate float64
	Bandwidth   int64
	Logger      *slog.Logger
}

// Options is the Settings and the caller's callbacks. P is vfs.Path.
type Options[P fmt.Stringer] struct {
	Settings
	Patterns []*Patterns
	Filter   func(P) bool
	Events   func(P, Event)
	Progress func(report.Report)
}

// check fails if an option is set that the operation does not take.
func (s Settings) check(kind Kind, hasFilter bool) error {
	for _, o := range []struct {
		option
		name  string
		isSet bool
	}{
		{exposeOlder, "WithExposeOlder", s.ExposeOlder},
		{removeNewer, "WithRemoveNewer", s.RemoveNewer},
		{allowEmpty, "WithAllowEmpty", s.AllowEmpty},
		{removeMarkers, "WithRemoveMarkers", s.RemoveMarkers},
		{until, "WithUntil", !s.Until.IsZero()},
		{files, "WithFiles", s.Files != nil},
		{lockCheck, "WithLockCheck", s.LockCheck},
		{noLockCheck, "WithNoLockCheck", s.NoLockCheck},
		{filter, "WithFilter or WithPatterns", hasFilter},
		{keyRange, "WithKeyRange", s.KeyRange != history.Range{}},
		{onlyDeleted, "WithOnlyDeleted", s.OnlyDeleted},
		{deletedSince, "WithDeletedSince", !s.DeletedSince.IsZero()},
	} {
		if o.isSet && kind.takes&o.option == 0 {
			return errs.Invalid("%s does not apply to this operation", o.name)
		}
	}
	switch {
	case s.DeletedFor < 0:
		return errs.Invalid("the time since deletion, %v, is negative", s.DeletedFor)
	case s.DeletedFor > 0 && !s.OnlyDeleted:
		return errs.Invalid("DeletedFor is set without OnlyDeleted")
	case s.Verify > verify.None:
		return errs.Invalid("WithVerify has no scope %d", s.Verify)
	case s.Verify == verify.None && s.Check != nil:
		return errs.Invalid("WithBackupCheck and VerifyNone contradict each other")
	case s.LockCheck && s.NoLockCheck:
		return errs.Invalid("WithLockCheck and WithNoLockCheck contradict each other")
	}
	return nil
}
