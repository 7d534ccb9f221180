package checks_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func (s *histStore) lock() vfs.Lock { return s.mem.Dump()[0].Options.Lock }

func TestRetentionIsExtendedFreelyAndShortenedOnlyByBypass(t *testing.T) {
	for _, mode := range []vfs.LockMode{vfs.Governance, vfs.Compliance} {
		s := histNew(t, "memfs")
		k := s.root.Join("k")
		s.NoError(k.WriteFile(s.ctx, strings.NewReader("1"), vfs.WithRetention(mode, histHour(5))))
		s.NoError(vfs.SetRetention(s.ctx, k, "", mode, histHour(9)))
		lock, err := vfs.ReadLock(s.ctx, k, s.id("1"))
		s.NoError(err)
		s.Equal(vfs.Lock{Mode: mode, RetainUntil: histHour(9)}, lock)
		s.ErrorIs(vfs.SetRetention(s.ctx, k, "", mode, histHour(3)), vfs.ErrLocked)
		err = vfs.SetRetention(s.ctx, k, "", mode, histHour(3), vfs.WithBypassGovernance())
		s.Equal(mode == vfs.Compliance, errors.Is(err, vfs.ErrLocked))
		s.Equal(mode == vfs.Governance, s.lock().RetainUntil.Equal(histHour(3)))
	}
}

func TestALegalHoldProtectsUntilItIsReleased(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("k=1")
	k := s.root.Join("k")
	s.NoError(vfs.SetLegalHold(s.ctx, k, "", true))
	locked, ok := errs.As[*vfs.LockedError](histErr(vfs.Purge(s.ctx, k, vfs.WithBypassGovernance())))
	s.True(ok && locked.LegalHold)
	s.holds("k=1")
	s.NoError(vfs.SetLegalHold(s.ctx, k, "", false))
	s.NoError(k.RemoveAllVersions(s.ctx))
	s.Empty(s.dump())
}

func TestALockIsNeverSetByDefaultOrByACopy(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("k=1")
	k := s.root.Join("k")
	s.ErrorIs(vfs.SetRetention(s.ctx, k, "", "", histHour(9)), fs.ErrInvalid)
	s.ErrorIs(vfs.SetRetention(s.ctx, k, "", vfs.Compliance, time.Time{}), fs.ErrInvalid)
	s.NoError(vfs.SetRetention(s.ctx, k, "", vfs.Compliance, histHour(9), vfs.WithDryRun()))
	s.Zero(s.lock())
	s.NoError(vfs.SetLegalHold(s.ctx, k, "", true))
	s.play("-k")
	s.ok(vfs.Undelete(s.ctx, k))
	s.Zero(s.lock())
	s.True(os.IsNotExist(histErr(vfs.ReadLock(s.ctx, s.root.Join("never"), ""))))
	s.ErrorIs(vfs.SetLegalHold(s.ctx, memfs.New("plain").Join("k"), "", true), errors.ErrUnsupported)
}

func TestADryRunForeseesARefusedShortening(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("k=1")
	k, end := s.root.Join("k"), time.Now().AddDate(50, 0, 0).Truncate(time.Second)
	dry := func(mode vfs.LockMode, until time.Time, opts ...vfs.SweepOption) error {
		return vfs.SetRetention(s.ctx, k, "", mode, until, append(opts, vfs.WithDryRun())...)
	}
	sooner, bypass := end.Add(-time.Hour), vfs.WithBypassGovernance()
	s.NoError(vfs.SetRetention(s.ctx, k, "", vfs.Governance, end))
	s.ErrorIs(dry(vfs.Governance, sooner), vfs.ErrLocked)
	s.NoError(dry(vfs.Governance, sooner, bypass))
	s.NoError(dry(vfs.Governance, end.Add(time.Hour)))

	s.NoError(vfs.SetRetention(s.ctx, k, "", vfs.Compliance, end, bypass))
	s.ErrorIs(dry(vfs.Compliance, sooner, bypass), vfs.ErrLocked)
	s.ErrorIs(dry(vfs.Governance, end, bypass), vfs.ErrLocked)
	s.NoError(dry(vfs.Governance, end.Add(2*time.Hour), vfs.WithNow(end.Add(time.Hour))), "the lock has ended")
	s.True(s.lock().RetainUntil.Equal(end))
}
