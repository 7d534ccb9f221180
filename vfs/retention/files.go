package retention

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
)

// Stored is a backup with the files that a restore needs. Package backup reads those.
type Stored struct {
	Backup
	Files []File
}

// File holds data of a backup.
type File struct {
	// Name is its path within a folder, or else the last element of its key.
	Name string
	// Format is what the layout promises of it, if anything.
	Format string
	// History has its versions and delete markers, newest first. Sums is the same for
	// its .sha256 companion.
	History, Sums []driver.Entry
	// WrittenOnce says that its name holds a time, so that a second version is suspect.
	WrittenOnce bool
	// Required says that the backup is of no use if this file is empty.
	Required bool
}

// FindFiles is [Find] with each backup's files, in order of group and then from oldest to
// newest. It fails as a plan does if the layout matches none of the files that are stored,
// or takes the files of two series for one. A backup's Time is that of its first write, if
// that is more exact than its name, or if the name is of a later time.
func FindFiles(ctx context.Context, root vfs.Path, layout Layout, opts ...vfs.SweepOption) (all []Stored, err error) {
	_, err = start(ctx, op.FindBackups, root, layout, opts, func(ctx context.Context, j *job) error {
		found, err := j.findForPlan(ctx)
		if err != nil {
			return err
		}
		if err := found.checkMatched(len(found.all)); err != nil {
			return asFinding(err)
		}
		sortBackups(found.all)
		for group := range groups(found.all) {
			if err := cmp.Or(j.checkOneSeries(j.root, group), j.checkSideFiles(j.root, group)); err != nil {
				return asFinding(err)
			}
		}
		for _, d := range found.all {
			files := j.dataFiles(&d.Backup)
			d.Seen = ""
			d.Time = j.taken(&d.Backup, files)
			all = append(all, Stored{d.Backup, files})
		}
		slices.SortStableFunc(all, func(a, b Stored) int { return cmp.Or(strings.Compare(a.Group, b.Group), a.Time.Compare(b.Time)) })
		return nil
	})
	return all, err
}

// taken is the time of a backup's first write, where its name gives only the start of the
// day or hour in which that was, or a time after it.
func (j *job) taken(b *Backup, files []File) time.Time {
	if j.time < 0 || len(files) == 0 {
		return b.Time
	}
	history := files[0].History
	written := history[len(history)-1].ModTime
	inPeriod := perSecond[j.TimeFormat] == 0 && written.Sub(b.Time) > time.Second &&
		written.In(j.zone).Format(j.TimeFormat) == b.Time.In(j.zone).Format(j.TimeFormat)
	if inPeriod || (!written.IsZero() && b.Time.Sub(written) > maxSkew) {
		return written
	}
	return b.Time
}

// maxSkew is how far the clock of a backup's writer may be ahead of the store's.
const maxSkew = 15 * time.Minute

const sumSuffix = ".sha256"

// dataFiles leaves out what only describes a backup: optional companions, checksums, and a
// last-written file beside others.
func (j *job) dataFiles(b *Backup) []File {
	var data, last []File
	sums := map[string][]driver.Entry{}
	for file := range files(j.entries(b)) {
		e := file[0]
		f := File{Name: e.file, History: make([]driver.Entry, len(file)), WrittenOnce: j.time >= 0}
		for i := range file {
			f.History[i] = file[i].Entry
		}
		if !j.Folder {
			f.Name = e.Key[strings.LastIndexByte(e.Key, '/')+1:]
		}
		if j.required(e.file) || (!j.Folder && e.file == "") {
			f.Format = j.Format
		}
		f.Required = !j.Folder || slices.Contains(j.Required, e.file)
		switch {
		case e.role == rolePlaceholder:
		case strings.HasSuffix(e.Key, sumSuffix) && e.file != "":
			sums[j.summed(b, e)] = f.History
		case j.Folder && e.role == roleLast:
			last = append(last, f)
		case j.Folder || e.file == "" || j.companionOf(e).Required:
			data = append(data, f)
		}
	}
	if len(data) == 0 {
		data = last
	}
	for i := range data {
		data[i].Sums = sums[data[i].History[0].Key]
	}
	return slices.Clip(data)
}

// summed returns the key of the file that a checksum is of.
func (j *job) summed(b *Backup, sum entry) string {
	if j.Folder {
		return strings.TrimSuffix(sum.Key, sumSuffix)
	}
	return j.tree.Prefix + b.Name
}

func (m *matcher) companionOf(e entry) Companion {
	i, _ := strconv.Atoi(e.file) // owners has written it
	return m.Companions[i]
}
