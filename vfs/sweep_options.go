package vfs

import (
	"log/slog"
	"time"

	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
)

// SweepOption changes how an operation over many entries runs. A nil option
// does nothing. An option that would narrow an operation which cannot honour it
// is an error, never ignored. Narrowing options add up: a second [WithFilter],
// [WithKeyRange], [WithOnlyDeleted] or [WithDeletedSince] never selects what the
// first spares.
type SweepOption func(*sweepOptions)

type sweepOptions = op.Options[Path]

// WithDryRun selects and reports as usual, but sends no request that changes
// the store. For a purge or a prune it asks whether the store has locks. If so,
// it reads each version's, and reports locks as the real run will. Where they
// may not be read, it says so in [Report.LocksUnread].
func WithDryRun() SweepOption { return func(o *sweepOptions) { o.DryRun = true } }

// WithLockCheck makes the dry run of a purge or a prune fail if the locks may not
// be read. A real run needs no such check, and makes none.
func WithLockCheck() SweepOption { return func(o *sweepOptions) { o.LockCheck = true } }

// WithNoLockCheck saves the dry run of a purge or a prune the requests that read
// locks. A locked version then counts as removed.
func WithNoLockCheck() SweepOption { return func(o *sweepOptions) { o.NoLockCheck = true } }

// WithAllowRoot lets a tree operation change a whole bucket.
func WithAllowRoot() SweepOption { return func(o *sweepOptions) { o.AllowRoot = true } }

// WithAllowManaged turns off the refusals that match [ErrManaged]. A prune and a
// purge of deleted files refuse the snapshots of gardener's etcd-backup-restore,
// which reads old versions. Retention also refuses the trees of WAL-G, barman,
// kopia, restic and Velero, whose files depend on each other.
func WithAllowManaged() SweepOption { return func(o *sweepOptions) { o.AllowManaged = true } }

// WithBypassGovernance overrides [Governance] locks, if the caller has the
// right to. It never lifts [Compliance] mode or a legal hold.
func WithBypassGovernance() SweepOption { return func(o *sweepOptions) { o.BypassGovernance = true } }

// WithExposeOlder lets [PurgeVersion] delete a file's current entry although
// older ones exist. On S3, readers then see the next older entry.
//
// It lets an undelete or a [RestoreTree] use the versions that are left of a file
// which was deleted while versioning was suspended. It lets an undelete use
// those of a file in Vault whose latest version was destroyed.
func WithExposeOlder() SweepOption { return func(o *sweepOptions) { o.ExposeOlder = true } }

// WithRemoveNewer makes [RestoreTree] remove the files that did not exist at
// the time restored. Their history stays.
func WithRemoveNewer() SweepOption { return func(o *sweepOptions) { o.RemoveNewer = true } }

// WithAllowEmpty lets [WithRemoveNewer] go back to a time before the tree's first
// version, which removes every file.
func WithAllowEmpty() SweepOption { return func(o *sweepOptions) { o.AllowEmpty = true } }

// WithFilter limits the operation to the files for which selects returns true,
// and spares the rest. It is also asked about folder placeholders, and may be
// asked about a file more than once. On disk it is asked about each folder that
// cannot be read: that is no failure if selects is false of it, and true of the
// folder above it.
func WithFilter(selects func(Path) bool) SweepOption {
	return func(o *sweepOptions) {
		if earlier := o.Filter; earlier == nil {
			o.Filter = selects
		} else if selects != nil {
			o.Filter = func(p Path) bool { return earlier(p) && selects(p) }
		}
	}
}

// WithOnlyDeleted limits a purge to files that are deleted, and have been for
// at least the given time. That counts from the delete that hid the data, not
// from a further marker. Live files keep their history. Unless the time is
// zero, a file stays if the store does not tell when it was deleted.
// The purge fails if the path hides the deleted files: see [CheckHistory].
func WithOnlyDeleted(atLeast time.Duration) SweepOption {
	return func(o *sweepOptions) {
		o.OnlyDeleted = true
		// A negative time is kept, so that it is refused.
		if atLeast < 0 || (o.DeletedFor >= 0 && atLeast > o.DeletedFor) {
			o.DeletedFor = atLeast
		}
	}
}

// WithDeletedSince limits an undelete to files deleted at or after t.
func WithDeletedSince(t time.Time) SweepOption {
	return func(o *sweepOptions) { o.DeletedSince = history.Later(o.DeletedSince, t) }
}

// WithNow sets the time that ages are counted to. The default is the store's
// clock: see [Now].
func WithNow(t time.Time) SweepOption { return func(o *sweepOptions) { o.Now = t } }

// WithConcurrency sets how many requests may be under way at once. The default
// is 128. With 1, a tree is one unbroken listing.
func WithConcurrency(n int) SweepOption { return func(o *sweepOptions) { o.Concurrency = n } }

// WithRequestRate caps the requests sent in a second, retries included. A batch
// is one request. The default is no cap.
func WithRequestRate(perSecond float64) SweepOption {
	return func(o *sweepOptions) { o.RequestRate = perSecond }
}

// WithBandwidth caps the bytes of files that pass through this program in a second. A copy
// that the server makes is not capped. An upload is sent in parts of some MiB, so it keeps
// to the cap on average. The default is no cap.
//
// For [Path.Open], [Path.WriteFile] and [Copy], give it to [ShareBudget].
func WithBandwidth(bytesPerSecond int64) SweepOption {
	return func(o *sweepOptions) { o.Bandwidth = bytesPerSecond }
}

// WithProgress calls f with the report so far, as pages and batches complete.
//
// Callbacks (f, a filter, and that of [WithEvents]) run on the operation's
// goroutines, one at a time, and never after it has returned. A slow one slows
// the work.
func WithProgress(f func(Report)) SweepOption { return func(o *sweepOptions) { o.Progress = f } }

// WithEvents calls f once for each entry, when its outcome is known.
func WithEvents(f func(Event)) SweepOption {
	return func(o *sweepOptions) {
		if f == nil {
			o.Events = nil
			return
		}
		o.Events = func(p Path, e op.Event) {
			v := versionOf(p, e.Entry)
			v.Upload = e.Upload
			f(Event{Version: v, Outcome: e.Outcome, Err: e.Err})
		}
	}
}

// WithLogger logs retries, throttling and refusals. The default is silence.
func WithLogger(l *slog.Logger) SweepOption { return func(o *sweepOptions) { o.Logger = l } }
