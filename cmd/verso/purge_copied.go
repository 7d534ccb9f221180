package main

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/versofs/versofs/vfs"
)

// purgeCopied is purge --copied-to.
func (a *app) purgeCopied(ctx context.Context, t target, f *sweepFlags, tree bool, url string) error {
	switch {
	case !tree:
		return usagef("--copied-to compares two trees; %s", addRecursive)
	case a.given("deleted") || a.given("uploads") || a.given("older-than"):
		return usagef("--copied-to purges whatever the copy has; leave out --deleted, --uploads and --older-than")
	}
	copied, err := a.open(ctx, url)
	if err != nil {
		return err
	}
	if !strings.Contains(url, "://") && !filepath.IsAbs(url) {
		// The command that goes ahead may be pasted in another folder.
		a.cmd.Flags().Lookup("copied-to").Value.(*value).texts = []string{copied.url}
	}
	a.result.URL = t.url
	a.result.Target = copied.url
	if settings := a.storeSettings(copied); settings != a.settings {
		a.settings += settings
	}
	if err := cmp.Or(f.check(t, true, addRecursive), copied.checkElements()); err != nil {
		return err
	}
	err = a.sweep(ctx, t, f, job{
		run: with(vfs.PurgeCopied, copied.Path), tree: true, deletes: true, permanent: true, fileAdvice: "--copied-to compares two trees",
	})
	return a.eitherUnreachable(ctx, err, t, copied)
}
