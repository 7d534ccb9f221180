package files

import (
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// Stat is verso stat.
var Stat = cli.Command{
	Use:   "stat URL [--version ID | --at TIME]",
	Short: "Describe a version of a file, and say whether its bucket keeps history",
	Long: `Show a version's size, times, checksums, headers, metadata, tags, storage class,
encryption and lock, and whether the bucket keeps history. For a bucket, or a URL
that ends in a slash, show only whether the bucket keeps history and has locks.

What the credentials may not read is shown as unknown. But S3 tells those who may
not read tags of none.

` + cli.TimeHelp,
	Example: `  verso stat s3://bucket/dumps/shop.sql
  verso stat s3://bucket/dumps/shop.sql --at 2h --json
  verso stat s3://bucket`,
	SuggestFor: []string{"info", "head", "describe"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(stat) },
	Details:    func() result.Details { return new(described) },
}

type stat struct {
	source source
	target cli.Target
}

func (w *stat) Flags(f *cli.Flags) { w.source.add(f, "describe") }

func (w *stat) Check(ctx context.Context, e *cli.Env) error {
	t, err := e.Open(ctx, e.Flags.Args[0])
	if err != nil {
		return err
	}
	w.target = t.WithHistory()
	if t.Folder && !e.Flags.Given("version", "at") {
		return nil
	}
	return w.source.check(ctx, e, w.target, "name a file in it, or end the URL with a slash to ask about the bucket")
}

func (w *stat) Run(ctx context.Context, e *cli.Env) error {
	d := &described{now: e.Start}
	describe := w.describeFile
	if w.target.Folder {
		describe = w.describeBucket
	}
	if err := describe(ctx, e, d); err != nil {
		return err
	}
	if _, err := unknownIfRefused(e, "history-unknown", "whether the bucket keeps history", e.FindFate(ctx, w.target)); err != nil {
		return err
	}
	e.Result.Details = d
	return nil
}

// unknownIfRefused turns a look-up that the role or the store refuses into a note.
func unknownIfRefused(e *cli.Env, code result.Code, what string, err error) (refused bool, _ error) {
	if errors.Is(err, vfs.ErrCredentials) || !cli.IsAny(err, fs.ErrPermission, errors.ErrUnsupported) {
		return false, err
	}
	e.Note(code, "could not read %s: %s", what, cli.Sentence(err))
	return true, nil
}

func (w *stat) describeBucket(ctx context.Context, e *cli.Env, d *described) error {
	has, err := vfs.HasLocks(ctx, w.target.Path)
	if errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	if err == nil {
		d.HasLocks = &has
	}
	_, err = unknownIfRefused(e, "locks-unread", "whether the bucket has locks", err)
	return err
}

func (w *stat) describeFile(ctx context.Context, e *cli.Env, d *described) error {
	info, err := vfs.Describe(ctx, w.source.path, w.source.version)
	if onlyTagsFailed := info.TagCount > 0; err != nil && !onlyTagsFailed {
		return w.source.whyMissing(ctx, e, err)
	}
	d.File = factsOf(info)
	if d.File.TagsUnknown, err = unknownIfRefused(e, "tags-unread", "the tags", err); err != nil {
		return err
	}
	if e.Flags.Given("version", "at") {
		w.findPlace(ctx, d.File)
	} else {
		d.File.setCurrent(true)
	}
	return w.readLock(ctx, e, d.File)
}

// findPlace finds out whether a version is current. A role that may not list is not told.
func (w *stat) findPlace(ctx context.Context, f *fileFacts) {
	for v, err := range vfs.Versions(ctx, w.target.Path) {
		if err == nil && v.ID == f.VersionID {
			f.setCurrent(v.Current)
			f.Replaced = v.Replaced.UTC()
			return
		}
	}
}

// readLock asks for it, since S3 describes a version without the lock that a role may not read.
func (w *stat) readLock(ctx context.Context, e *cli.Env, f *fileFacts) error {
	lock, err := vfs.ReadLock(ctx, w.target.Path, f.VersionID)
	if err == nil || errors.Is(err, errors.ErrUnsupported) {
		f.Lock = &lock
		return nil
	}
	_, err = unknownIfRefused(e, "locks-unread", "the lock", err)
	return err
}
