package main

import (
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

	"github.com/versofs/versofs/vfs"
)

// signalLag is how long a signal may arrive after the end of input that it caused.
const signalLag = 100 * time.Millisecond

func (a *app) putCommand() *cobra.Command {
	var (
		contentType string
		ifAbsent    bool
	)
	cmd := &cobra.Command{
		Use:   "put FILE|- URL",
		Short: "Write a file",
		Long: `Write a local file, or with - the standard input, to the URL. Readers see the
old content or all of the new, never a part.`,
		Example: `  verso put config.yaml s3://bucket/cluster/config.yaml
  pg_dump shop | verso put - s3://bucket/dumps/shop.sql --if-absent`,
	}
	cmd.Flags().Var(textValue(&contentType), "content-type", "store this media `TYPE` with the file")
	cmd.Flags().BoolVar(&ifAbsent, "if-absent", false, "fail if the file exists")
	besideFolder := besideFolderFlag(cmd)
	return a.define(cmd, []string{"a FILE (or -)", "a URL"}, func(ctx context.Context, t target) error {
		if err := cmp.Or(t.checkElements(), t.needFile("add the file's name to the URL")); err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		source, err := a.openSource(a.args[0])
		if err != nil {
			return err
		}
		if err := t.refuseFolderName(ctx, *besideFolder); err != nil {
			return err
		}
		write := t.WriteFile
		if ifAbsent {
			write = t.CreateFile
		}
		body := &countingReader{r: interruptible(ctx, source)}
		stop := a.watch(false, func(elapsed time.Duration) string {
			n := body.n.Load()
			return fmt.Sprintf("%s read, %s/s", size(n), size(int64(float64(n)/elapsed.Seconds())))
		})
		err = write(ctx, body, vfs.WithContentType(contentType))
		stop()
		if errors.Is(err, fs.ErrExist) {
			return failf(kindConflict, "%s exists; leave out --if-absent to replace it", t.url)
		}
		if err == nil {
			written := body.n.Load()
			a.result.Written = &written
			a.printf("Wrote %s to %s", size(body.n.Load()), t.url)
		}
		return err
	})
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

// interruptible makes reads from a pipe or a terminal end with ctx.
func interruptible(ctx context.Context, source io.Reader) io.Reader {
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file
		}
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
