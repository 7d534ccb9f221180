package vfs

import (
	"context"
	"io"

	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/report"
)

// Verdict is the result of checking a backup by its format. Package backup lists the formats.
type Verdict = report.Verdict

// Health is the short form of a [Verdict].
type Health = report.Health

// What a [Verdict] can say.
const (
	Good      = report.Good
	Damaged   = report.Damaged
	Unchecked = report.Unchecked
)

// VerifyScope says which backups are read and checked.
type VerifyScope = verify.Scope

const (
	// VerifyNewest checks the newest backup of a series, and goes back until one is not
	// damaged. It also checks the one that stays for a period which loses another.
	// It is the default.
	VerifyNewest = verify.Newest
	// VerifyAll checks every backup that stays.
	VerifyAll = verify.All
	// VerifyNone reads no backup, so that only sizes show a failed one.
	VerifyNone = verify.None
)

// WithVerify chooses the backups that are checked, by package retention, by package backup,
// and by a prune with the rules for backups. A damaged one takes no other's place, and the
// operation ends in [ErrDamaged] after its work.
func WithVerify(scope VerifyScope) SweepOption { return func(o *sweepOptions) { o.Verify = scope } }

// WithBackupCheck adds a check of the caller's own, which is shown each file of a backup as
// it is stored, and may be called concurrently. Its error must match [ErrDamaged] if it has
// found damage. Any other says that the check could not be made, and fails the operation.
func WithBackupCheck(check func(ctx context.Context, content io.Reader) error) SweepOption {
	return func(o *sweepOptions) { o.Check = check }
}
