package backup

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/retention"
)

// FetchOptions says which backup is wanted, and in which form.
type FetchOptions struct {
	Layout retention.Layout
	// Group chooses among several series. See [SeriesError].
	Group string
	// Before leaves out the backups that were taken later. Of a file that has been written
	// several times, the version of that time is taken.
	Before time.Time
	// Unpack takes off gzip, zstd, and a zip of one file. An archive of Vault or Consul
	// stays as it is, and so does a file beside one whose format the layout promises.
	Unpack bool
}

// Fetched is what [Fetch] has done.
type Fetched struct {
	// Backup has its Verdict, which is good or unchecked. It is zero if none was fetched.
	retention.Backup
	// Path is the file or the folder that was made.
	Path string
	// FromHistory says that a file was read from a version that is overwritten or deleted.
	FromHistory bool
	// Passed has what was newer and would not do, newest first. It is set beside an error too.
	Passed []Passed
}

// Passed is a backup, or a version of one of its files, that [Fetch] has passed over.
type Passed struct {
	// Name is its path below the root.
	Name      string `json:"name"`
	VersionID string `json:"versionId,omitempty"`
	Reason    string `json:"reason"`
}

// SeriesError says that [FetchOptions.Group] names none of the series. It may be left
// empty if there is only one, or if one has no name. The error matches fs.ErrInvalid.
type SeriesError struct {
	Groups []string
}

func (e *SeriesError) Error() string {
	return fmt.Sprintf("the series are %s", errs.Quote(strings.Join(e.Groups, ", ")))
}

// Unwrap returns fs.ErrInvalid.
func (e *SeriesError) Unwrap() error { return fs.ErrInvalid }

// Fetch downloads the newest backup that is neither damaged nor empty. It goes back through
// overwritten and deleted versions, and then through older backups. It passes over a version
// in the history that the caller may not read. Any other failure to read ends it.
//
// dst is a name on this machine. A backup of one file replaces that file, or goes into
// that folder if it is one. A backup of several becomes that folder, which must be new or
// empty. It appears whole or not at all, and only its owner may read it.
//
// The error matches [ErrNone] if there is nothing to try, and
// [vfs.ErrDamaged] if nothing would do.
func Fetch(ctx context.Context, root vfs.Path, dst string, o FetchOptions, opts ...vfs.SweepOption) (Fetched, error) {
	f := &fetcher{FetchOptions: o}
	_, err := withStored(ctx, op.FetchBackup, root, o.Layout, opts, func(ctx context.Context, tree *op.Tree, all []retention.Stored) error {
		if tree.DryRun {
			return errs.Invalid("fetching a backup has no dry run")
		}
		candidates, err := o.candidates(all)
		if err != nil {
			return err
		}
		if f.stage, err = newStage(dst); err != nil {
			return err
		}
		defer f.stage.remove()
		f.tree = tree
		f.series = candidates
		if tree.Store.IsDisk() {
			f.stage.protect(filepath.FromSlash("/" + tree.Key))
		}
		return f.fetch(ctx)
	})
	return f.Fetched, err
}

// candidates are from oldest to newest.
func (o FetchOptions) candidates(all []retention.Stored) ([]retention.Stored, error) {
	if len(all) == 0 {
		return nil, fmt.Errorf("%w: nothing is stored", ErrNone)
	}
	series := seriesOf(all)
	var groups []string
	for _, s := range series {
		groups = append(groups, s[0].Group)
	}
	chosen := slices.Index(groups, o.Group)
	if o.Group == "" && len(groups) == 1 {
		chosen = 0
	}
	if chosen < 0 {
		return nil, &SeriesError{groups}
	}
	oldest := series[chosen][0].Time
	if o.isLater(oldest) {
		return nil, fmt.Errorf("%w of that time: the oldest was taken at %s", ErrNone, oldest.UTC().Format(time.RFC3339))
	}
	return slices.DeleteFunc(series[chosen], func(b retention.Stored) bool { return o.isLater(b.Time) }), nil
}

func (o FetchOptions) isLater(t time.Time) bool { return !o.Before.IsZero() && t.After(o.Before) }

// fetcher is one call of Fetch.
type fetcher struct {
	FetchOptions
	Fetched
	tree   *op.Tree
	stage  *stage
	series []retention.Stored
}

func (f *fetcher) fetch(ctx context.Context) error {
	for _, b := range slices.Backward(f.series) {
		if err := f.stage.clear(); err != nil {
			return err
		}
		got, err := f.download(ctx, b)
		if err != nil {
			return errs.New(nil, "fetching %s: %w", errs.Quote(b.Name), err)
		}
		if got != nil {
			return f.deliver(ctx, b.Backup, got)
		}
	}
	newest := f.Passed[0]
	return errs.New(errs.ErrDamaged, "no backup is fit to restore; the newest is %s: %s", errs.Quote(newest.Name), newest.Reason)
}

// download is one file in the stage.
type download struct {
	retention.File
	from    driver.Entry
	verdict vfs.Verdict
}

// download returns nil if it has passed over the backup.
func (f *fetcher) download(ctx context.Context, b retention.Stored) (got []download, _ error) {
	files := restorable(b)
	if len(files) == 0 {
		f.Passed = append(f.Passed, Passed{Name: b.Name, Reason: "a part of it is missing"})
		return nil, nil
	}
	var all vfs.Verdict
	for _, file := range files {
		d, err := f.downloadFile(ctx, file, len(files) > 1)
		if d == nil {
			return nil, err
		}
		got = append(got, *d)
		all = verify.Worse(all, d.verdict)
	}
	if all.Empty {
		f.Passed = append(f.Passed, Passed{Name: b.Name, Reason: "it is empty"})
		return nil, nil
	}
	return got, nil
}

func (d download) isFromHistory() bool { return !d.from.Current }

// downloadFile returns nil if it has passed over each version. Beside others, a file that is
// not required may have been empty from the start.
func (f *fetcher) downloadFile(ctx context.Context, file retention.File, besideOthers bool) (*download, error) {
	checker := verify.Checker{Store: f.tree.Store, Own: f.tree.Check}
	for _, i := range f.order(file.History) {
		version := verify.Version(verify.Stored(file), i)
		verdict, err := f.stage.fill(file.Name, func(restart restarter) (vfs.Verdict, error) {
			verdict, err := checker.Into(ctx, version, restart)
			if !besideOthers {
				verdict = failIfStub(verdict, version.Size, f.series)
			} else if !file.Required && version.Original == nil {
				return verdict, err
			}
			return failIfEmpty(verdict), err
		})
		passed := Passed{Name: strings.TrimPrefix(version.Key, f.tree.Prefix), Reason: verdict.Reason}
		if !version.Only {
			passed.VersionID = version.VersionID
		}
		switch {
		case err != nil && !version.Current && verify.MayNotRead(err):
			passed.Reason = "it cannot be read: " + verify.Cause(err)
		case err != nil:
			return nil, store.Vanished(err)
		case verdict.Health != vfs.Damaged:
			return &download{file, version.Entry, verdict}, nil
		}
		f.Passed = append(f.Passed, passed)
	}
	return nil, nil
}

// order returns the places of the versions with data, from the newest back. Those that were
// written after Before count only if all were, as in a copy, and then from the oldest on.
func (f *fetcher) order(history []driver.Entry) []int {
	var inTime, later []int
	for i, e := range history {
		switch {
		case !e.IsData():
		case f.isLater(e.ModTime):
			later = append(later, i)
		default:
			inTime = append(inTime, i)
		}
	}
	if len(inTime) > 0 {
		return inTime
	}
	slices.Reverse(later)
	return later
}

func (f *fetcher) deliver(ctx context.Context, b retention.Backup, got []download) (err error) {
	var all vfs.Verdict
	var names []string
	for _, d := range got {
		all = verify.Worse(all, d.verdict)
		name := d.Name
		if f.Unpack && d.Format == f.Layout.Format {
			if name, err = f.stage.unpack(ctx, name, d.verdict); err != nil {
				return errs.Hint(errs.New(nil, "unpacking %s: %w", errs.Quote(d.Name), err), "fetch it as it is")
			}
		}
		names = append(names, name)
	}
	if err := f.stage.publish(names); err != nil {
		return err
	}
	b.Verdict = &all
	f.Backup = b
	f.Path = f.stage.dst
	f.FromHistory = slices.ContainsFunc(got, download.isFromHistory)
	return nil
}
