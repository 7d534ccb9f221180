package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

// signalLag is how long a signal may arrive after the end of input that it caused.
const signalLag = 100 * time.Millisecond

// heldInput is how much of the input is held, so that it can be sent a second way.
const heldInput = 5 << 20

type putFlags struct {
	contentType               string
	ifAbsent, allowEmpty, yes bool
	besideFolder              *bool
}

func (a *app) putCommand() *cobra.Command {
	var f putFlags
	cmd := &cobra.Command{
		Use:   "put FILE|- URL",
		Short: "Write a file",
		Long: `Write a local file, or with - the standard input, to the URL. Readers see the
old content or all of the new, never a part.

A pipe does not tell whether the program that fed it failed. So empty input is
refused, and a pipe needs --yes to replace a file that no history would keep.`,
		Example: `  verso put config.yaml s3://bucket/cluster/config.yaml
  pg_dump shop | verso put - s3://bucket/dumps/shop.sql --if-absent`,
	}
	cmd.Flags().Var(textValue(&f.contentType), "content-type", "store this media `TYPE` with the file (default that of the extension of FILE)")
	cmd.Flags().BoolVar(&f.ifAbsent, "if-absent", false, "fail if the file exists")
	cmd.Flags().BoolVar(&f.allowEmpty, "allow-empty", false, "write the file although the input is empty")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "let a pipe replace a file for good")
	f.besideFolder = besideFolderFlag(cmd)
	return a.define(cmd, []string{"a FILE (or -)", "a URL"}, func(ctx context.Context, t target) error {
		if err := cmp.Or(t.checkElements(), t.needFile("add the file's name to the URL"), t.checkParent()); err != nil {
			return err
		}
		if a.given("yes") && !f.yes {
			return usagef("put has no dry run; leave out --yes=false to write the file")
		}
		return a.put(ctx, t, &f)
	})
}

func (a *app) put(ctx context.Context, t target, f *putFlags) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	source, err := a.openSource(a.args[0])
	if err != nil {
		return err
	}
	if err := t.refuseFolderName(ctx, *f.besideFolder); err != nil {
		return err
	}
	if f.contentType == "" && t.keepsTypes() {
		f.contentType = copying.TypeByName(a.args[0])
	}
	if t.Path, err = keepAccess(ctx, t.Path, source); err != nil {
		return err
	}
	counter := &countingReader{r: interruptible(ctx, source)}
	stop := a.watch(false, func(elapsed time.Duration) string {
		n := counter.n.Load()
		return fmt.Sprintf("%s read, %s/s", size(n), size(int64(float64(n)/elapsed.Seconds())))
	})
	err = f.write(ctx, t, counter, !isRegular(source), sizeHint(source))
	stop()
	if err != nil {
		return err
	}
	written := counter.n.Load()
	a.result.Written = &written
	a.printf("Wrote %s to %s", size(written), t.url)
	return nil
}

// keepAccess returns a path on disk whose writes give no more access than the input, if that is a file.
func keepAccess(ctx context.Context, p vfs.Path, source io.Reader) (vfs.Path, error) {
	_, local := p.(*localfs.Path)
	file, isFile := source.(*os.File)
	if !local || !isFile || !isRegular(file) {
		return p, nil
	}
	if _, err := os.Stat(file.Name()); err != nil {
		return p, nil // not every system has a name for the standard input
	}
	return localfs.Open(ctx, p.String(), localfs.WithAccessOf(file.Name()))
}

func (f *putFlags) write(ctx context.Context, t target, input io.Reader, piped bool, hint vfs.WriteOption) error {
	head, err := io.ReadAll(io.LimitReader(input, heldInput))
	if err != nil {
		return fmt.Errorf("reading the input: %w", err)
	}
	if len(head) == 0 && !f.allowEmpty {
		return usagef("the input is empty, as a program that failed would leave it; add --allow-empty to write an empty file")
	}
	body, contentType := io.MultiReader(bytes.NewReader(head), input), vfs.WithContentType(f.contentType)
	if f.ifAbsent {
		err := t.CreateFile(ctx, body, contentType, hint)
		if errors.Is(err, fs.ErrExist) {
			return failf(kindConflict, "%s exists; leave out --if-absent to replace it", t.url)
		}
		return err
	}
	if !piped || f.yes {
		return t.WriteFile(ctx, body, contentType, hint)
	}
	return t.writePiped(ctx, head, input, contentType)
}

// writePiped writes head and the rest, unless that would replace a file for good.
func (t target) writePiped(ctx context.Context, head []byte, rest io.Reader, contentType vfs.WriteOption) error {
	body := io.MultiReader(bytes.NewReader(head), rest)
	kept, unknown := vfs.SurvivesWrite(ctx, t.Path)
	if kept {
		return t.WriteFile(ctx, body, contentType)
	}
	refusal := refuseLoss(t, unknown, "let a pipe replace it")
	if _, worded := errs.As[*problem](refusal); !worded {
		return refusal
	}
	_, statErr := t.Stat(ctx)
	if statErr == nil || t.hasNullVersion(ctx) {
		return refusal
	}
	// The name is new, or the caller may not look. A condition keeps it so.
	switch err := t.CreateFile(ctx, body, contentType); {
	case errors.Is(err, fs.ErrExist):
		return refusal
	case !errors.Is(err, errors.ErrUnsupported):
		return err
	case len(head) < heldInput && errors.Is(statErr, fs.ErrNotExist):
		// The store takes no condition, so the look just before has to do.
		return t.WriteFile(ctx, bytes.NewReader(head), contentType)
	default:
		return failf(kindUnsupported, "%s; the store may take no condition on a write, and --yes sends none", sentence(err, ""))
	}
}

// hasNullVersion reports whether a file has data that a write would replace while
// versioning is suspended, even though the file is deleted.
func (t target) hasNullVersion(ctx context.Context) bool {
	for v := range vfs.Versions(ctx, t.Path) {
		if v.ID == vfs.NullVersion && !v.DeleteMarker {
			return true
		}
	}
	return false
}

func besideFolderFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("beside-folder", false, "write it although a folder has the same name")
}

// refuseFolderName keeps a new file from taking a folder's name, which on MinIO
// hides the folder. A caller who may not list cannot be told, and a disk refuses by itself.
func (t target) refuseFolderName(ctx context.Context, meant bool) error {
	if meant || t.isLocal() {
		return nil
	}
	found, err := t.findFolder(ctx)
	switch {
	case networkCause(err) != "":
		return err
	case !found || t.isFile(ctx):
		return nil
	}
	if _, err := t.Stat(ctx); err == nil { // for a caller who may not list versions
		return nil
	}
	return usagef("%s is a folder, of live or deleted files; add the file's name to the URL, or --beside-folder for a file of the same name, which on MinIO hides the folder", t.url)
}

func (a *app) openSource(name string) (io.Reader, error) {
	if name == "-" {
		return a.stdin, nil
	}
	if name == "" {
		return nil, usagef("the FILE is empty, as an unset shell variable would leave it; give a path, or - for the standard input")
	}
	file, err := os.Open(name)
	if err != nil {
		kind := kindOther
		if errors.Is(err, fs.ErrNotExist) {
			kind = kindNotFound
		}
		return nil, failf(kind, "cannot read %s: %s; give a local file first, and then the URL", printable(name), reason(err))
	}
	a.closers = append(a.closers, file)
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, usagef("%s is a folder; put writes one file", printable(name))
	}
	return file, nil
}

// isRegular reports whether the input is a file on disk, whose end is not in doubt.
func isRegular(source io.Reader) bool {
	file, ok := source.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// sizeHint is nil for input that has no size.
func sizeHint(source io.Reader) vfs.WriteOption {
	if file, ok := source.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return vfs.WithSizeHint(info.Size())
		}
	}
	return nil
}

// interruptible makes reads from a pipe or a terminal end with ctx.
func interruptible(ctx context.Context, source io.Reader) io.Reader {
	if isRegular(source) {
		return source
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, source)
		// Ctrl-C also kills the program that feeds the pipe. What that had written
		// so far must not be stored as the whole file.
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(signalLag):
		}
		w.CloseWithError(err)
	}()
	return r
}

type countingReader struct {
	r io.Reader
	n atomic.Int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n.Add(int64(n))
	return n, err
}

// keepsTypes reports whether t's store takes a content type.
func (t target) keepsTypes() bool {
	_, inVault := t.Path.(*vaultfs.Path)
	return !inVault && !t.isLocal()
}
