package localfs

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const flushTime = 10 * time.Millisecond

// drive counts flushes, each of which makes durable what was written before it began.
type drive struct {
	*device
	file    *os.File
	failure error

	written, durable atomic.Int64
	whole, single    atomic.Int64
}

func newDrive(t *testing.T, failure error) *drive {
	file, err := os.Create(filepath.Join(t.TempDir(), "k"))
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	d := &drive{file: file, failure: failure}
	d.device = newDevice(func(*os.File) error {
		d.whole.Add(1)
		covered := d.written.Load()
		time.Sleep(flushTime)
		if d.failure == nil {
			d.durable.Store(covered)
		}
		return d.failure
	})
	return d
}

// write starts a write at each interval, and checks that none returns before it is durable.
func (d *drive) write(t *testing.T, writes int, interval time.Duration) {
	var all sync.WaitGroup
	for range writes {
		time.Sleep(interval)
		all.Go(func() {
			number := d.written.Add(1)
			byItself := false
			assert.NoError(t, d.flush(d.file, func() error {
				d.single.Add(1)
				time.Sleep(flushTime)
				byItself = true
				return nil
			}))
			assert.True(t, byItself || d.durable.Load() >= number, "write %d is not durable", number)
		})
	}
	all.Wait()
}

func TestWritesThatEndTogetherShareAFlushThatBeginsAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDrive(t, nil)
		d.write(t, 1000, flushTime/50)
		require.Less(t, d.whole.Load()+d.single.Load(), int64(30))
	})
}

func TestWritesInTurnFlushOnlyThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDrive(t, nil)
		d.write(t, 20, 2*flushTime)
		require.Zero(t, d.whole.Load())
	})
}

func TestWritesGoOnSharingFlushesForAWhileAfterACrowd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDrive(t, nil)
		d.write(t, 20, 0)
		alone := d.single.Load()
		d.write(t, 1, flushTime)
		assert.Equal(t, alone, d.single.Load())
		d.write(t, 1, crowdLasts)
		assert.Equal(t, alone+1, d.single.Load())
	})
}

func TestEachWriteFlushesItselfWhereItsGroupHasNot(t *testing.T) {
	for failure, triesAgain := range map[error]bool{syscall.EIO: false, errBusy: true} {
		synctest.Test(t, func(t *testing.T) {
			d := newDrive(t, failure)
			d.write(t, 200, flushTime/10)
			require.EqualValues(t, 200, d.single.Load())
			require.Equal(t, triesAgain, d.whole.Load() > 1)
		})
	}
}

func TestTheKernelTellsHowMuchIsUnwritten(t *testing.T) {
	_, err := unwritten()
	require.NoError(t, err)
}

func TestAFailureOfTheLeadersOwnFileIsNotTriedAway(t *testing.T) {
	failure := &os.PathError{Op: "sync", Err: syscall.EIO}
	d := newDevice(func(*os.File) error { return failure })
	d.alone.Store(maxAlone)
	require.ErrorIs(t, d.flush(nil, func() error { return nil }), failure)
}

func TestWritesShareNoFlushOnAKernelThatHidesItsFailures(t *testing.T) {
	require.Regexp(t, `^\d+\.\d+`, kernelRelease())
	file := newDrive(t, nil).file
	if !flushesWhole(file, "99.0") {
		t.Skip("the temporary folder is on neither ext4 nor XFS")
	}
	for release, shares := range map[string]bool{
		"": false, "unknown": false, "3.10.0-1160.el7.x86_64": false, "4.19.0-26-amd64": false, "5.7.19": false,
		"5.8.0": true, "5.10.0-28-cloud-amd64": true, "6.1-rc3": true,
	} {
		assert.Equal(t, shares, flushesWhole(file, release), release)
	}
}
