package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

type copyJSON struct {
	Source    string   `json:"source"`
	VersionID string   `json:"versionId,omitempty"`
	Dropped   []string `json:"dropped,omitempty"`
}

func (a *app) cpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cp SRC DST [--version ID | --at TIME]",
		Short: "Copy a file, as it is or as it was, between any two stores",
		Long: `Copy one file, and replace DST if it exists. If DST ends in a slash or is a local
folder, the copy goes into it under the same name.

Content headers, metadata and tags are kept, or a note says what was dropped.
Within one bucket, so are the encryption, the key and the storage class. Data
under a KMS key is not copied into a bucket that would store it unencrypted.
A copy that fails leaves no part of the file.

` + timeHelp,
		Example: `  verso cp s3://bucket/config.yaml gs://other/saved/
  verso cp s3://bucket/config.yaml old.yaml --at 2h`,
	}
	choice, besideFolder := a.versionFlags(cmd, "copy"), besideFolderFlag(cmd)
	allowEmpty := cmd.Flags().Bool("allow-empty", false, "let an empty file replace data that no history keeps")
	var allowed vfs.Loss
	lossFlag(cmd, &allowed, "let the copy lack its source's `encryption`", "encryption")
	return a.define(cmd, []string{"a SRC", "a DST"}, func(ctx context.Context, dst target) error {
		const advice = "verso sync copies a folder"
		src, err := a.open(ctx, a.args[0])
		if err != nil {
			return err
		}
		if err := cmp.Or(src.checkElements(), dst.checkElements(), src.needFile(advice)); err != nil {
			return err
		}
		if dst, err = dst.fileFor(src); err != nil {
			return err
		}
		if err := dst.checkParent(); err != nil {
			return err
		}
		p, version, err := choice.resolve(ctx, src)
		if err != nil {
			return err
		}
		a.result.URL, a.result.Copy = dst.url, &copyJSON{Source: src.url}
		if err := dst.refuseFolderName(ctx, *besideFolder); err != nil {
			return err
		}
		if version == nil && !*allowEmpty && wouldEmpty(ctx, p, dst) {
			return usagef("%s is empty, as a program that failed would leave it, and no history is known to keep the data of %s; add --allow-empty to replace it", src.url, dst.url)
		}
		stop := a.watch(false, func(time.Duration) string { return "copying" })
		done, err := vfs.Copy(ctx, p, dst.Path, version, vfs.WithAllowLoss(allowed))
		stop()
		if err != nil {
			return a.whyNotCopied(ctx, choice, src, err, advice)
		}
		a.result.Written, a.result.Copy.VersionID, a.result.Copy.Dropped = &done.Size, done.VersionID, done.Dropped
		a.printf("Copied %s from %s to %s", size(done.Size), src.url, dst.url)
		if len(done.Dropped) > 0 {
			a.warnf("not kept in the copy, wholly or in part: %s.", strings.Join(done.Dropped, ", "))
		}
		return nil
	})
}

// wouldEmpty reports whether a copy would put an empty file in the place of data, for
// good. What cannot be looked at is left for the copy to fail on.
func wouldEmpty(ctx context.Context, src vfs.Path, dst target) bool {
	if from, err := src.Stat(ctx); err != nil || from.Size != 0 {
		return false
	}
	if to, err := dst.Stat(ctx); err != nil || to.Size == 0 {
		return false
	}
	kept, _ := vfs.SurvivesWrite(ctx, dst.Path)
	return !kept
}

func (a *app) whyNotCopied(ctx context.Context, choice *versionChoice, src target, err error, advice string) error {
	if errors.Is(err, fs.ErrNotExist) {
		return choice.whyMissing(ctx, src, err, advice)
	}
	if networkCause(err) != "" && !errors.Is(err, copying.ErrTarget) {
		a.result.URL = src.url // the store that could not be reached
	}
	return err
}

// fileFor returns the file that a copy of src to t is written to.
func (t target) fileFor(src target) (target, error) {
	if t.typed == "/" {
		return t, usagef("the DST is /, as an unset shell variable would leave it; if you mean the root folder, write /%s", printable(src.Base()))
	}
	if local, ok := t.Path.(*localfs.Path); ok && !t.folder {
		info, err := os.Stat(local.Filename())
		t.folder = err == nil && info.IsDir()
	}
	if !t.folder {
		return t, nil
	}
	p := t.Join(src.Base())
	if _, err := vfs.Rel(t.Path, p); err != nil {
		return t, usagef("the copy cannot be named %s; add another name to %s", printable(src.Base()), t.folderURL())
	}
	return target{Path: p, url: safeURL(p.String()), typed: t.typed}, nil
}
