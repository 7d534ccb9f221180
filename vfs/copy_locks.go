package vfs

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

func hintLossOfLocks(err error) error {
	return errs.HintOption(err, "LossLocks", "if the copy may lack its source's locks, allow LossLocks")
}

// now is the store's time, by which it ends its locks.
func (p *port) now() time.Time {
	listed, _ := p.lister.Now() // right or wrong
	return listed.Add(time.Since(p.opened))
}

// readWholeLock returns what it could read also with an error.
func (p *port) readWholeLock(ctx context.Context, key, id string) (Lock, error) {
	req := StatRequest{Key: key, VersionID: id}
	read := p.backend.(Locker).ReadLock
	halves, inHalves := p.backend.(wholeLocker)
	if inHalves {
		read = halves.ReadWholeLock
	}
	if refusal := p.lockRefusal.Load(); refusal != nil {
		return Lock{}, *refusal
	}
	lock, err := call(ctx, p.store, "ReadLock", func(ctx context.Context) (Lock, error) { return read(ctx, req) })
	// On other stores, the refusal for one version says nothing about the next.
	if inHalves && isRefusal(err) && !errors.Is(err, copying.ErrHalfLock) && !p.saysItHasLocks() {
		p.lockRefusal.Store(&err)
	}
	return lock, err
}

// saysItHasLocks may be called once noLocks has returned false.
func (p *port) saysItHasLocks() bool { return !isRefusal(p.locks.unsaid) }

// activeLock returns what protects a version now. A lock that may not be read is
// a denial if anything shows that the store has locks. If nothing does, the role is
// one that has no dealings with locks, and the report says that they are unread.
func (p *port) activeLock(ctx context.Context, key, id string) (Lock, error) {
	if p.noLocks(ctx) {
		return Lock{}, nil
	}
	lock, err := p.readWholeLock(ctx, key, id)
	if !lock.RetainUntil.After(p.now()) {
		lock = Lock{LegalHold: lock.LegalHold}
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return lock, nil
	case errors.Is(err, fs.ErrPermission) && !p.saysItHasLocks() && !errors.Is(err, copying.ErrHalfLock):
		p.locks.unread.Store(true)
		return lock, nil
	}
	return lock, err
}

// lacking returns the parts of want that l does not make good.
func (l Lock) lacking(want Lock) Lock {
	// Some stores keep whole seconds. GCS does not tell the mode of a bucket's policy.
	endsEarlier := want.RetainUntil.Sub(l.RetainUntil) >= time.Second
	isWeaker := want.Mode == Compliance && l.Mode != Compliance
	if !endsEarlier && !isWeaker {
		want.Mode = ""
		want.RetainUntil = time.Time{}
	}
	want.LegalHold = want.LegalHold && !l.LegalHold
	return want
}

// parts returns a lock's hold and its period, as a write asks for them.
func (l Lock) parts() (hold, period Lock) {
	period = Lock{Mode: l.Mode, RetainUntil: l.RetainUntil}
	if period.Mode == "" && !period.RetainUntil.IsZero() {
		period.Mode = Governance // it can be made stricter later, and the other cannot be undone
	}
	return Lock{LegalHold: l.LegalHold}, period
}

func describeLock(l Lock) string {
	if l.RetainUntil.IsZero() {
		return "a legal hold"
	}
	text := "a retention period"
	if l.Mode != "" {
		text = "a " + string(l.Mode) + " period"
	}
	text += " until " + l.RetainUntil.UTC().Format(time.RFC3339)
	if l.LegalHold {
		return "a legal hold and " + text
	}
	return text
}

// chooseLock decides which lock the write asks for.
func (t *transfer) chooseLock(ctx context.Context) error {
	has, err := t.sourceLock(ctx)
	if err == nil {
		t.lock, err = t.carriable(ctx, has)
	}
	return err
}

func (t *transfer) sourceLock(ctx context.Context) (Lock, error) {
	if !t.Locks {
		return Lock{}, nil
	}
	has, err := t.src.activeLock(ctx, t.From.Key, t.id)
	switch {
	case errs.IsNotExist(err):
		return Lock{}, nil // the read will say so
	case !errors.Is(err, fs.ErrPermission) || engine.EndsAll(err):
		return has, err
	case t.MayLoseLocks:
		t.src.locks.unread.Store(true)
		return has, nil
	}
	unknown := errs.New(ErrUnprotected, "the source has locks, and this version's cannot be read: %s", err.Error())
	return has, hintLossOfLocks(unknown)
}

// carriable returns as much of a source's lock as the copy can be given. It fails
// if that is not all, unless the loss is allowed.
func (t *transfer) carriable(ctx context.Context, has Lock) (Lock, error) {
	hold, period := has.parts()
	for _, part := range []*Lock{&period, &hold} {
		switch err := t.checkCarriable(ctx, *part); {
		case errors.Is(err, ErrUnprotected) && t.MayLoseLocks:
			t.losesLock = true
			*part = Lock{}
		case err != nil:
			return Lock{}, err
		}
	}
	period.LegalHold = hold.LegalHold
	return period, nil
}

func (t *transfer) checkCarriable(ctx context.Context, lock Lock) error {
	switch err := t.dst.canLock(ctx, lock); {
	case errors.Is(err, errors.ErrUnsupported):
		lost := errs.New(ErrUnprotected, "the version has %s, which the target cannot keep: %s", describeLock(lock), err.Error())
		return hintLossOfLocks(lost)
	case err != nil:
		return err
	case lock.Mode == Compliance && !t.Compliance:
		unasked := errs.New(ErrUnprotected, "the version has %s, which nobody could lift from its copy", describeLock(lock))
		return errs.HintOption(unasked, "CopyCompliance", "ask for that with CopyCompliance, or allow the loss with LossLocks")
	}
	return nil
}

// canLock fails with errors.ErrUnsupported if the store is known to refuse such a lock.
func (p *port) canLock(ctx context.Context, lock Lock) error {
	if lock == (Lock{}) {
		return nil
	}
	if p.noLocks(ctx) {
		return errs.New(errors.ErrUnsupported, "it has no locks")
	}
	checker, ok := p.backend.(lockChecker)
	if !ok {
		return nil
	}
	kind := &p.takesPeriods
	if lock.RetainUntil.IsZero() {
		kind = &p.takesHolds
	}
	_, err := kind.get(func() (bool, error) {
		return call(ctx, p.store, "CheckLock", func(ctx context.Context) (bool, error) { return true, checker.CheckLock(ctx, lock) })
	})
	if errors.Is(err, fs.ErrPermission) {
		return nil // the write will tell
	}
	return err
}

// periodEnded reports whether the period that the write asks for has run out since
// it was read. Stores refuse such a write.
func (t *transfer) periodEnded() bool {
	until := t.lock.RetainUntil.Add(-time.Second)
	return t.lock.Mode != "" && (until.Before(t.src.now()) || until.Before(t.dst.now()))
}

// confirmLock follows the write, because some servers accept a lock and do not store it.
func (t *transfer) confirmLock(ctx context.Context) error {
	want := t.asked.Lock
	if t.losesLock || want != t.lock {
		t.job.Drop(copying.Lock)
	}
	if want == (Lock{}) {
		return nil
	}
	has, err := t.dst.readWholeLock(ctx, t.To, t.job.VersionID)
	if errors.Is(err, fs.ErrPermission) {
		return nil // the store has taken the write with its lock
	}
	if err == nil {
		err = t.dst.raiseLock(ctx, t.To, t.job.VersionID, has, want)
	}
	switch {
	case err == nil, t.periodEnded() && !want.LegalHold:
		return nil
	case isRefusal(err) && t.MayLoseLocks:
		t.job.Drop(copying.Lock)
		return nil
	}
	// Without its kind, or the copy would be made again.
	return errs.New(ErrUnprotected, "the version was copied, but it may lack %s: %s", describeLock(want), err.Error())
}

// raiseLock gives a version, whose lock is has, what it lacks of want. It weakens nothing.
func (p *port) raiseLock(ctx context.Context, key, id string, has, want Lock) error {
	file := Core{store: p.store, key: key}
	want = has.lacking(want)
	if want.LegalHold {
		if err := file.setLock(ctx, LockRequest{VersionID: id, LegalHold: &want.LegalHold}); err != nil {
			return err
		}
	}
	if want.Mode == "" {
		return nil
	}
	// Some stores take the step to compliance for a change that governance forbids.
	tightens := has.Mode == Governance && want.Mode == Compliance && !want.RetainUntil.Before(has.RetainUntil)
	return file.setLock(ctx, LockRequest{VersionID: id, Mode: want.Mode, RetainUntil: want.RetainUntil, BypassGovernance: tightens})
}

func (p *port) CarryLock(ctx context.Context, dst engine.Porter, c engine.LateLock) (engine.Carried, error) {
	t := p.newTransfer(dst, c.Transfer)
	if err := t.prepare(); err != nil {
		return engine.Carried{}, err
	}
	want, err := t.sourceLock(ctx)
	if err != nil || want == (Lock{}) {
		return engine.Carried{}, err
	}
	id, err := c.FindCopy(ctx)
	if err != nil || id == "" {
		return engine.Carried{}, err
	}
	raised, err := t.carryTo(ctx, id, want, c.DryRun)
	if (isRefusal(err) || errors.Is(err, ErrLocked)) && t.MayLoseLocks {
		return engine.Carried{Dropped: []string{copying.Lock}}, nil
	}
	carried := engine.Carried{Raised: raised}
	if t.losesLock {
		carried.Dropped = []string{copying.Lock}
	}
	return carried, err
}

// carryTo gives an earlier copy the lock that its source has now.
func (t *transfer) carryTo(ctx context.Context, id string, want Lock, dryRun bool) (raised bool, err error) {
	var has Lock
	if !t.dst.noLocks(ctx) {
		has, err = t.dst.readWholeLock(ctx, t.To, id)
	}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return false, hintLossOfLocks(errs.New(nil, "reading the lock of its copy: %w", err))
	}
	want = has.lacking(want)
	if has.Mode == Compliance && has.RetainUntil.After(t.dst.now()) && !want.RetainUntil.IsZero() {
		want.Mode = Compliance // it can be made longer in no other mode
	}
	if want, err = t.carriable(ctx, want); err != nil || want == (Lock{}) {
		return false, err
	}
	if !dryRun {
		err = t.dst.raiseLock(ctx, t.To, id, has, want)
	}
	if isRefusal(err) {
		err = hintLossOfLocks(errs.New(nil, "its copy lacks %s: %w", describeLock(want), err))
	}
	return err == nil, err
}

func (r *recorder) noteUnreadLocks(src, dst *client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.LocksUnread = src.locks.unread.Load() || dst.locks.unread.Load()
}
