package backups

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
	"github.com/versofs/versofs/vfs/retention"
)

const (
	day = 24 * time.Hour
	// good is the least size of a good backup. Each has a size of its own, by which
	// the server's dump tells it.
	good = 20_000

	folder = "backups/"
)

// naming is how a series is stored.
type naming int

const (
	datedNames naming = iota
	undatedNames
	oneKey
)

type role int

const (
	administrator role = iota
	// kops may not read by version ID.
	kops
	// cleaner may list its own folder, and delete.
	cleaner
)

// series is what one job has written.
type series struct {
	name string
	// taken has the sizes of its good backups, oldest first.
	taken []int64
	// job is what it does each day, until a given one.
	job   func()
	until int
	// slipped is the last day on which anything but a good backup happened to it.
	slipped int
	// alive is the last day on which it wrote what could pass for a backup.
	alive int
	// shrunk says that it had only cut dumps to show, two weeks after the last good one. They then pass for real.
	shrunk bool
	// ahead counts the backups whose names are dated in the future.
	ahead int
}

// world is a bucket, its writers and its retention job.
type world struct {
	*testing.T
	*rand.Rand
	seed   uint64
	server *s3test.Server
	clock  atomic.Int64
	today  int
	serial int64
	log    []string

	naming
	role
	all    []*series
	layout retention.Layout
	policy retention.Policy
}

// start leaves room for the first days of two months, which can be read with day and month swapped.
var start = time.Date(2025, 10, 1, 0, 0, 0, 0, time.UTC)

// now moves on with each call, so that no two writes have one time.
func (w *world) now() time.Time { return start.Add(time.Duration(w.clock.Add(int64(time.Second)))) }

func (w *world) at(hour int) {
	w.clock.Store(int64(time.Duration(w.today)*day + time.Duration(hour)*time.Hour))
}

func (w *world) notef(format string, args ...any) {
	w.log = append(w.log, fmt.Sprintf("day %d: ", w.today)+fmt.Sprintf(format, args...))
}

func (w *world) newServer() *s3test.Server {
	server := s3test.New(w.T, s3test.WithoutSocket(), s3test.WithBucket("bucket", s3test.Versioned))
	server.SetClock(w.now)
	return server
}

func (w *world) bucket() vfs.Path { return s3fs.New(w.server.Client(), "bucket") }
func (w *world) root() vfs.Path   { return w.bucket().Join(folder) }

// write stores a backup, under a name for a time that is off by so much.
func (w *world) write(s *series, size int64, off time.Duration) {
	now := w.now()
	if size > good/10 {
		s.alive = w.today
	}
	key := folder + s.name
	switch w.naming {
	case datedNames:
		key += now.Add(off).Format("-2006-01-02T15")
		if off > 0 {
			s.ahead++
		}
	case undatedNames:
		key += fmt.Sprintf("-%x", w.Uint32())
	}
	_, err := w.server.Seed("bucket", s3test.Version{Key: key, Body: bytes.Repeat([]byte("x"), int(size)), ModTime: now})
	require.NoError(w, err)
}

func (w *world) writeGood(s *series, off time.Duration) {
	w.serial++
	s.taken = append(s.taken, good+w.serial)
	w.write(s, good+w.serial, off)
}

// writeBad stores what a job leaves that got only so far.
func (w *world) writeBad(s *series, size int64) {
	w.serial++
	if size > 1000 {
		size += w.serial
	}
	w.write(s, size, 0)
}

// stored returns the sizes of a series' versions, as the server has them.
func (w *world) stored(s *series) (sizes []int64) {
	versions, err := w.server.Versions("bucket", folder+s.name)
	require.NoError(w, err)
	for _, v := range versions {
		if !v.DeleteMarker {
			sizes = append(sizes, v.Size)
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes) // a restored version is the same backup
}

// removeAll is the accident.
func (w *world) removeAll() { require.NoError(w, w.root().RemoveAll(w.Context())) }

// undelete goes by name, which is not the order in which the backups were taken.
func (w *world) undelete() {
	_, err := vfs.UndeleteTree(w.Context(), w.root(), vfs.WithConcurrency(1))
	require.NoError(w, err)
}

// move carries the bucket to another server, with its history.
func (w *world) move() {
	source, old := w.bucket(), w.server
	defer old.Close()
	w.server = w.newServer()
	_, err := mirror.Sync(w.Context(), source, w.bucket(), mirror.Options{History: true}, vfs.WithAllowRoot(), vfs.WithConcurrency(1))
	require.NoError(w, err)
}

// asRole runs the retention job's work with its rights.
func (w *world) asRole(work func(context.Context) error) error {
	defer w.server.SetQuirks(s3test.Quirks{})
	defer w.server.SetHooks(s3test.Hooks{})
	switch w.role {
	case kops:
		w.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectVersion", "s3:GetBucketVersioning", "s3:GetBucketObjectLockConfiguration"}})
	case cleaner:
		w.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObject", "s3:GetObjectVersion", "s3:ListBucket"}})
		w.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
			if r.Op == "ListObjectVersions" && !strings.HasPrefix(r.HTTP.URL.Query().Get("prefix"), folder) {
				f.Code = "AccessDenied"
			}
			return f
		}})
	}
	return work(w.Context())
}

// thin is the daily job.
func (w *world) thin() error {
	now := vfs.WithNow(w.now())
	return w.asRole(func(ctx context.Context) (err error) {
		if p := w.policy; w.naming == oneKey {
			_, err = vfs.PruneTree(ctx, w.root(), vfs.PrunePolicy{Last: p.Last, Within: p.Within, Daily: vfs.Periods(p.Daily)}, now)
		} else {
			_, err = retention.Run(ctx, w.root(), w.layout, p, now)
		}
		return err
	})
}
