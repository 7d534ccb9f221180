package localfs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/versofs/versofs/internal/errs"
)

const (
	// maxAlone is how many writes flush at once by themselves, before further ones form groups.
	maxAlone = 2
	// gathering is how long a group waits for further writes.
	gathering = 3 * time.Millisecond
	// crowdLasts is how long writes go on forming groups after a large one. Those that flush
	// by themselves hold Go's processors, so few others would get far enough to be counted.
	crowdLasts = time.Second
	// maxUnwritten is how many KiB the machine may have yet to write. A group would
	// wait for other programs' data too.
	maxUnwritten = 64 << 10
)

// flushes lets writes that end together share one flush of their file system. A flush for
// each file would write the same blocks of inodes and folders again and again.
type flushes struct {
	devices sync.Map // of *device, by number
}

// flush returns once the file is durable. So is all that alone would make durable,
// which is on the same file system.
func (f *flushes) flush(file *os.File, fi os.FileInfo, alone func() error) error {
	d := f.deviceOf(file, fi)
	if d == nil {
		return alone()
	}
	return d.flush(file, alone)
}

// deviceOf returns nil unless syncfs is known to do all that fsync does. Through FUSE, it may do nothing.
func (f *flushes) deviceOf(file *os.File, fi os.FileInfo) *device {
	number := fi.Sys().(*syscall.Stat_t).Dev
	known, ok := f.devices.Load(number)
	if !ok {
		var d *device
		if flushesWhole(file, kernelRelease()) {
			d = newDevice(flushFileSystem)
		}
		known, _ = f.devices.LoadOrStore(number, d)
	}
	return known.(*device)
}

func flushesWhole(file *os.File, release string) bool {
	var fs unix.Statfs_t
	if !syncfsReportsErrors(release) || unix.Fstatfs(int(file.Fd()), &fs) != nil {
		return false
	}
	return fs.Type == unix.EXT4_SUPER_MAGIC || fs.Type == unix.XFS_SUPER_MAGIC
}

// syncfsReportsErrors is false before Linux 5.8, where syncfs succeeds although writes have failed.
func syncfsReportsErrors(release string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil {
		return false
	}
	return major > 5 || (major == 5 && minor >= 8)
}

// kernelRelease is empty if it is unknown.
func kernelRelease() string {
	var system unix.Utsname
	if unix.Uname(&system) != nil {
		return ""
	}
	return unix.ByteSliceToString(system.Release[:])
}

var errBusy = errors.New("much else is waiting to be written")

func flushFileSystem(file *os.File) error {
	if kib, err := unwritten(); err != nil || kib > maxUnwritten {
		return errBusy
	}
	if err := unix.Syncfs(int(file.Fd())); err != nil {
		return err
	}
	// Without a journal, ext4 writes its last blocks after it has emptied the drive's cache.
	return file.Sync()
}

func unwritten() (kib int64, err error) {
	info, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(info, []byte("\nDirty:"))
	var dirty, writing int64
	_, err = fmt.Sscanf(string(rest), "%d kB\nWriteback: %d", &dirty, &writing)
	return dirty + writing, err
}

// device has the flushes of one file system.
type device struct {
	flushAll func(*os.File) error
	// alone counts the writes that flush by themselves, and groups those that are not done.
	alone, groups atomic.Int32
	// turn has a token while a group flushes.
	turn chan struct{}
	// failed is set for good, because the kernel reports a failure only once. turn guards it.
	failed bool

	mu sync.Mutex
	// open is the group whose flush has not begun, so that it covers all who join.
	open *flushGroup
	// crowded is when a group last had more than maxAlone writes.
	crowded time.Time
}

type flushGroup struct {
	done    chan struct{}
	flushed bool
	size    int
}

func newDevice(flushAll func(*os.File) error) *device {
	return &device{flushAll: flushAll, turn: make(chan struct{}, 1)}
}

func (d *device) flush(file *os.File, alone func() error) error {
	g, leads := d.join()
	if g == nil {
		defer d.alone.Add(-1)
		return alone()
	}
	if leads {
		// The kernel tells a descriptor of a failure once, so trying again would hide it.
		if err := d.lead(g, file); err != nil {
			return err
		}
	}
	<-g.done
	if !g.flushed {
		return alone() // which tells whose failure it is
	}
	// This has nothing left to write. It reports a failure to write this file's own data.
	err := unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
	if errors.Is(err, errors.ErrUnsupported) {
		return alone()
	}
	return os.NewSyscallError("sync_file_range", err)
}

// join returns no group to a write that has little company.
func (d *device) join() (_ *flushGroup, leads bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	hasCompany := d.groups.Load() > 0 || d.alone.Load() >= maxAlone || time.Since(d.crowded) < crowdLasts
	if !hasCompany {
		d.alone.Add(1)
		return nil, false
	}
	leads = d.open == nil
	if leads {
		d.groups.Add(1)
		d.open = &flushGroup{done: make(chan struct{})}
	}
	d.open.size++
	if d.open.size > maxAlone {
		d.crowded = time.Now()
	}
	return d.open, leads
}

// lead flushes for a group, which grows while the one before it is flushed.
func (d *device) lead(g *flushGroup, file *os.File) error {
	defer close(g.done)
	defer d.groups.Add(-1)
	time.Sleep(gathering)
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	d.mu.Lock()
	d.open = nil
	d.mu.Unlock()
	if d.failed {
		return nil
	}
	err := d.flushAll(file)
	g.flushed = err == nil
	d.failed = err != nil && !errors.Is(err, errBusy)
	if _, ofFile := errs.As[*os.PathError](err); ofFile {
		return err
	}
	return nil
}
