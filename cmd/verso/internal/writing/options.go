package writing

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// Options returns what the flags ask of each write to t, which is nothing without flags. It
// refuses what t's store is known not to take, so that no input is read in vain.
func (w *Flags) Options(ctx context.Context, e *cli.Env, t cli.Target) ([]vfs.WriteOption, error) {
	if err := w.check(e); err != nil {
		return nil, err
	}
	opts := w.properties()
	if w.legalHold || w.lockMode != "" {
		lock, err := w.lock(ctx, e, t)
		if err != nil {
			return nil, err
		}
		opts = append(opts, lock...)
	}
	if len(opts) == 0 {
		return nil, nil
	}
	if !t.KeepsTypes() {
		return nil, result.Failf(result.KindUnsupported, "%s keeps only a file's content; metadata, tags, classes and encryption need a bucket", t.URL)
	}
	_, err := vfs.WithDefaults(t.Path, opts...)
	if errors.Is(err, fs.ErrInvalid) {
		return nil, result.Usagef("%s", cli.Sentence(err))
	}
	return opts, err
}

func (w *Flags) check(e *cli.Env) error {
	switch {
	case w.encrypt && w.kmsKey != "":
		return result.Usagef("--sse is the store's own keys, and --kms-key is one of yours; keep one")
	case e.Flags.Given("lock-for") && w.lockMode == "":
		return result.Usagef("a lock has no default mode; add --lock-mode governance, or --lock-mode compliance, which nobody can undo")
	case w.lockMode != "" && w.lockFor == 0:
		return result.Usagef("a lock needs an end; add --lock-for D above zero, such as 30d")
	}
	return nil
}

func (w *Flags) properties() (opts []vfs.WriteOption) {
	if len(w.metadata) > 0 {
		opts = append(opts, vfs.WithMetadata(w.metadata))
	}
	if len(w.tags) > 0 {
		opts = append(opts, vfs.WithTags(w.tags))
	}
	if w.class != "" {
		opts = append(opts, vfs.WithStorageClass(w.class))
	}
	if w.encrypt {
		opts = append(opts, vfs.WithEncryption())
	}
	if w.kmsKey != "" {
		opts = append(opts, vfs.WithKMSKey(w.kmsKey))
	}
	return opts
}

// lock does without the bucket's settings and its clock, which a role that only writes may not read.
func (w *Flags) lock(ctx context.Context, e *cli.Env, t cli.Target) (opts []vfs.WriteOption, _ error) {
	switch has, err := vfs.HasLocks(ctx, t.Path); {
	case cli.IsUnreachable(err):
		return nil, err
	case err == nil && !has:
		return nil, result.Failf(result.KindUnsupported, "versions in %s cannot be locked; this needs a bucket that has locks turned on", t.URL)
	}
	if w.legalHold {
		opts = append(opts, vfs.WithLegalHold())
	}
	if w.lockMode == "" {
		return opts, nil
	}
	now, err := vfs.Now(ctx, t.Path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		now = e.Start
		e.Note("own-clock", "--lock-for counts by this machine's clock: reading the store's takes the right to list.")
	case err != nil:
		return nil, err
	}
	// A store keeps whole seconds, and the period must not come out shorter.
	end := now.Add(w.lockFor + time.Second - 1).Truncate(time.Second)
	if w.lockMode == vfs.Compliance {
		e.Note("compliance", "nobody can delete what is written with this lock before %s, not even the account's owner.", e.Out.Stamp(end))
	}
	return append(opts, vfs.WithRetention(w.lockMode, end)), nil
}
