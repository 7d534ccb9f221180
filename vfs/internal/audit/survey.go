package audit

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/lifecycle"
	"github.com/versofs/versofs/vfs/report"
)

// EtcdControlFiles are in etcd-manager's folder "control". Without them it takes a cluster for a new one.
var EtcdControlFiles = []string{"etcd-cluster-created", "etcd-cluster-spec"}

// maxStanding bounds the control files that are held, and the files of records.
const maxStanding = 50_000

// survey is what a listing shows.
type survey struct {
	mu sync.Mutex
	// live counts the files, and hasOld says that there is any hidden data.
	live   int64
	hasOld bool

	control, records standing
	// deletedControl has the control files that an undelete would bring back.
	deletedControl []string

	// expiring are the files that a rule takes. short are those that could be undeleted only
	// for a time, and final those that could not be for a day.
	expiring, short, final earliest

	unfreed map[report.Unfreed]report.Tally // by class and age
	// unsure counts the old versions that only a rule with an unseen condition may free.
	unsure int64
}

// standing is files that are needed for good.
type standing struct {
	files []driver.Entry
	// more counts those beyond maxStanding.
	more int
}

func (s *standing) add(e driver.Entry) {
	if len(s.files) == maxStanding {
		s.more++
		return
	}
	s.files = append(s.files, e)
}

// earliest counts files, and has the one that a rule takes first.
type earliest struct {
	count int64
	key   string
	driver.Expiry
}

func (e *earliest) add(key string, at driver.Expiry) {
	if !at.Time.Before(lifecycle.Never) {
		return
	}
	e.count++
	if e.count == 1 || at.Time.Before(e.Time) || (at.Time.Equal(e.Time) && key < e.key) {
		e.key = key
		e.Expiry = at
	}
}

func (a *auditor) describe(f *report.Finding, e earliest) {
	f.Count = e.count
	f.Example = a.nameOf(e.key)
	f.Rule = e.Rule
	f.Time = e.Time.UTC()
}

func (a *auditor) survey(ctx context.Context, prefixes ...string) (*survey, error) {
	s := &survey{unfreed: map[report.Unfreed]report.Tally{}}
	for _, prefix := range prefixes {
		err := a.list(ctx, prefix, func() func(*history.Chunk) { return (&surveyor{auditor: a, survey: s}).take })
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// list gives each lister's chunks to a function of its own.
func (a *auditor) list(ctx context.Context, prefix string, newTaker func() func(*history.Chunk)) error {
	q := driver.ListRequest{Prefix: prefix, Versions: true}
	return a.lister.Split(ctx, q, a.Listers(), history.Window, func() func(*history.Chunk) error {
		take := newTaker()
		return func(c *history.Chunk) error {
			a.Progress()
			take(c)
			return a.lister.Check(c, history.OrderUnknown)
		}
	})
}

// surveyor adds one lister's histories to a survey.
type surveyor struct {
	*auditor
	*survey

	// The file being read has its rules, and is followed under those that are sure, and under all.
	own, sure     lifecycle.Rules
	surely, maybe *lifecycle.File
}

func (s *surveyor) take(c *history.Chunk) {
	if c.First {
		s.own = s.rules.For(c.Key)
		s.sure = s.own.Sure()
		s.surely = s.sure.File()
		s.maybe = s.own.File()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range c.Entries {
		if e.DeleteMarker {
			continue
		}
		surely := s.surely.Next(e)
		maybe := s.maybe.Next(e)
		switch {
		case !e.Current:
			s.takeOld(e, surely, maybe)
		case !e.IsFolder():
			s.takeLive(e, surely)
		}
	}
	if c.Last && !c.Live() && c.Newest.Key != "" && s.isOwnControl(c.Key) {
		s.deletedControl = append(s.deletedControl, c.Key)
	}
}

func (s *surveyor) takeLive(e driver.Entry, fate lifecycle.Fate) {
	s.live++
	switch {
	case s.isOwnControl(e.Key) || isEtcdControl(e.Key):
		s.control.add(e)
	case isLastingRecord(e.Key):
		s.records.add(e)
	default:
		s.expiring.add(e.Key, fate.Ends)
	}
	// What would become of it, if it were deleted now?
	e.Current = false
	e.Replaced = s.rules.Now
	s.short.add(e.Key, s.own.Of(e).Gone)
	tomorrow := s.rules.Now.Add(timespec.Day)
	if gone := s.sure.Of(e).Gone; gone.Time.Before(tomorrow) && fate.Ends.Time.After(tomorrow) {
		s.final.add(e.Key, gone)
	}
}

func (s *surveyor) takeOld(e driver.Entry, surely, maybe lifecycle.Fate) {
	s.hasOld = true
	switch {
	case surely.Gone.Time.Before(lifecycle.Never):
	case maybe.Gone.Time.Before(lifecycle.Never):
		s.unsure++
	default:
		kind := report.Unfreed{Class: e.StorageClass, Age: ageOf(e.Replaced, s.rules.Now)}
		sum := s.unfreed[kind]
		sum.Count(e)
		s.unfreed[kind] = sum
	}
}

var ages = []string{"under 30d", "30d to 90d", "90d to 1y", "over 1y", "unknown"}

func ageOf(hidden, now time.Time) string {
	if hidden.IsZero() {
		return ages[len(ages)-1]
	}
	limits := []time.Duration{30 * timespec.Day, 90 * timespec.Day, timespec.Year}
	i, _ := slices.BinarySearch(limits, now.Sub(hidden)+1)
	return ages[i]
}

func (a *auditor) controlPrefix() string { return a.Prefix + a.backups.ControlFolder + "/" }

// isOwnControl leaves out subfolders, in which etcd-manager's commands come and go.
func (a *auditor) isOwnControl(key string) bool {
	if a.backups.ControlFolder == "" {
		return false
	}
	name, below := strings.CutPrefix(key, a.controlPrefix())
	return below && name != "" && !strings.Contains(name, "/")
}

// isEtcdControl needs no layout, so that the audit of a whole bucket finds them too.
func isEtcdControl(key string) bool {
	folder, name := path.Split(key)
	return slices.Contains(EtcdControlFiles, name) && path.Base(folder) == "control"
}

// isLastingRecord leaves out the file that a run has only until it ends.
func isLastingRecord(key string) bool {
	return origin.InRecord("", key) && !strings.HasPrefix(path.Base(key), origin.UnfinishedPrefix)
}

// recordFolders are those that the operation's own listing has come by.
func (a *auditor) recordFolders() (folders []string) {
	for _, root := range a.Lister.SightedFolders() {
		if strings.HasPrefix(root, a.Prefix) {
			folders = append(folders, root+origin.Folder)
		}
	}
	return folders
}
