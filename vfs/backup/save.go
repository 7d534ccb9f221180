package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/retention"
)

// SaveOptions says what a new backup looks like.
type SaveOptions struct {
	// Layout must have a Name.
	Layout retention.Layout
	// EtcdVersion, such as "3.5.21", is needed in etcd-manager's layout, and refused in others.
	EtcdVersion string
	// Write applies to each of the backup's files. A lock is set in the same write.
	Write []vfs.WriteOption
}

var etcdVersion = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

// Validate reports what [Save] would refuse before it reads. The error matches fs.ErrInvalid.
func (o SaveOptions) Validate() error {
	switch _, err := namesAt(o.Layout, time.Now()); {
	case err != nil:
		return err
	case isEtcdManager(o.Layout) && !etcdVersion.MatchString(o.EtcdVersion):
		return errs.Invalid("etcd-manager restores a backup with the version of etcd that took it, such as 3.5.21, and %q is none", o.EtcdVersion)
	case !isEtcdManager(o.Layout) && o.EtcdVersion != "":
		return errs.Invalid("only etcd-manager's layout has a place for the version of etcd")
	case opt.Collect(o.Write).IsForOneFile():
		return errs.Invalid("a backup takes no condition, size or checksum among its write options")
	}
	return nil
}

// Saved is a backup that has been stored.
type Saved struct {
	// Name is its path below the root.
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Size is that of its data, as stored.
	Size int64 `json:"size"`
	// Verdict is good or unchecked.
	Verdict vfs.Verdict `json:"verdict"`
}

// Save stores data as a new backup below root, named by the store's time. A role that may
// not list goes by this machine's.
//
// Nothing is stored if reading data fails, so a producer tells of its failure by the
// reader's error. Nor is it if the data is empty or damaged, or is an unchecked stub beside
// far larger backups: that error matches [vfs.ErrDamaged].
//
// Data that can seek is checked before its upload, and other data on the
// way. Nothing is overwritten: if the name is taken, the error matches [vfs.ErrConflict].
//
// In etcd-manager's layout a raw snapshot is compressed. All other data is stored as it is.
// A folder's last file, or a .sha256 companion that the layout has, is written after it.
// On a disk only the owner may read the files.
func Save(ctx context.Context, root vfs.Path, data io.Reader, o SaveOptions, opts ...vfs.SweepOption) (saved Saved, err error) {
	if root == nil || data == nil {
		return Saved{}, errs.Invalid("the path or the data is nil")
	}
	_, err = op.Run(ctx, op.SaveBackup, root, opts, func(ctx context.Context, tree *op.Tree) (err error) {
		if err := o.Validate(); err != nil {
			return err
		}
		if tree.DryRun {
			return errs.Invalid("saving a backup has no dry run")
		}
		s := &saver{SaveOptions: o, root: root, tree: tree}
		saved, err = s.save(ctx, data)
		return err
	})
	return saved, err
}

// saver is one call of Save.
type saver struct {
	SaveOptions
	root  vfs.Path
	tree  *op.Tree
	names names
}

func (s *saver) save(ctx context.Context, data io.Reader) (Saved, error) {
	now, err := s.readClock(ctx)
	if err != nil {
		return Saved{}, err
	}
	if s.names, err = namesAt(s.Layout, now); err != nil {
		return Saved{}, err
	}
	stored, err := s.saveData(ctx, data)
	if err != nil {
		return Saved{}, err
	}
	if err := s.complete(ctx, stored, now); err != nil {
		return Saved{}, errs.New(nil, "%s is stored, but the file that goes with it is not: %w", errs.Quote(s.names.data), err)
	}
	return Saved{Name: s.names.backup, Time: now.UTC(), Size: stored.size, Verdict: stored.Verdict}, nil
}

func (s *saver) readClock(ctx context.Context) (time.Time, error) {
	if s.tree.Now.IsZero() {
		if _, err := s.tree.Lister.ReadClock(ctx, s.tree.Prefix); err != nil && !store.IsRefusal(err) {
			return time.Time{}, err
		}
	}
	return s.tree.Present()
}

// summary is the content of a folder's last file, in the form that etcd-manager reads.
type summary struct {
	EtcdVersion string `json:"etcdVersion,omitempty"`
	Timestamp   int64  `json:"timestamp,string"`
}

// complete writes what follows the data.
func (s *saver) complete(ctx context.Context, stored checked, now time.Time) error {
	if s.names.sum != "" {
		line := fmt.Sprintf("%x  %s\n", stored.sha256, path.Base(s.names.data))
		return s.create(ctx, s.names.sum, strings.NewReader(line), store.WriteSettings{})
	}
	if s.names.last == "" {
		return nil
	}
	content, err := json.Marshal(summary{s.EtcdVersion, now.Unix()})
	if err != nil {
		return err
	}
	return s.create(ctx, s.names.last, bytes.NewReader(content), store.WriteSettings{})
}

// create writes a file that is not there yet. own has the settings that are not the caller's.
func (s *saver) create(ctx context.Context, name string, data io.Reader, own store.WriteSettings) error {
	key := s.tree.Prefix + name
	own.WriteOptions = opt.Collect(s.Write).WriteOptions
	own.IfAbsent = true
	own.Private = true
	file, canRewind := data.(io.Seeker)
	var start int64
	if canRewind {
		start, _ = file.Seek(0, io.SeekCurrent) // the check has just done the same
	}
	err := s.tree.Store.Write(ctx, key, data, own)
	if errors.Is(err, errors.ErrUnsupported) && canRewind {
		// The store may take no condition, and then a look just before has to do.
		if _, absent := s.tree.Store.Stat(ctx, key, ""); absent == nil {
			err = fs.ErrExist
		} else if errs.IsNotExist(absent) {
			own.IfAbsent = false
			if _, err = file.Seek(start, io.SeekStart); err == nil {
				err = s.tree.Store.Write(ctx, key, data, own)
			}
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return errs.New(errs.ErrConflict, "%s exists, and is not overwritten", errs.Quote(name))
	}
	return err
}

// marked returns the settings that spare retention from reading the data again. Without a
// format it has no mark.
func (s *saver) marked(crc32c, format string) store.WriteSettings {
	if format == "" || !s.tree.Store.Metadata {
		return store.WriteSettings{}
	}
	return store.WriteSettings{Marks: map[string]string{verify.MarkName: verify.Mark(s.tree.Prefix+s.names.data, crc32c, format)}}
}
