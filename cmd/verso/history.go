package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

// withHistory returns t for a command that destroys nothing. On GCS and Azure it
// reaches the history unless the URL says versions=false. The URL stays as it is.
func (t target) withHistory() target {
	t.Path = vfs.HistoryOf(t.Path)
	return t
}

// needHistory refuses a plain store.
func (t target) needHistory() error {
	switch {
	case vfs.IsVersioned(t.Path):
		return nil
	case t.isLocal():
		return failf(kindUnsupported, "the local disk keeps no history; this needs a versioned bucket")
	}
	return failf(kindUnsupported, "%s is opened without its history; if the bucket keeps versions, write %s", t.url, withVersions(t.url, "true"))
}

// refuseHiddenHistory is for a command that deletes for good. On GCS and Azure,
// only the URL can say whether the history is to go too.
func (t target) refuseHiddenHistory(ctx context.Context, opts ...vfs.SweepOption) error {
	err := vfs.CheckHistory(ctx, t.Path, opts...)
	if errors.Is(err, errs.ErrHiddenHistory) {
		return usagef("the bucket of %s keeps or has old versions; write %s to delete those for good too, or %s to leave them",
			t.url, withVersions(t.url, "true"), withVersions(t.url, "false"))
	}
	return err
}

// confirmNoHistory is for the end of such a command. A role that may not read the
// bucket's settings, and anybody on Azure, may learn of versioning only by deleting.
func (t target) confirmNoHistory(ctx context.Context, opts ...vfs.SweepOption) error {
	err := vfs.CheckHistory(ctx, t.Path, opts...)
	if errors.Is(err, errs.ErrHiddenHistory) {
		return failf(kindOther, "the bucket has kept what was deleted as old versions; run this again with %s to delete those for good", withVersions(t.url, "true"))
	}
	return err
}

// withVersions sets a URL's option versions. An empty value leaves it out.
func withVersions(url, value string) string {
	base, query, _ := strings.Cut(url, "?")
	options := slices.DeleteFunc(strings.Split(query, "&"), func(option string) bool {
		return option == "" || strings.HasPrefix(option, "versions=")
	})
	if value != "" {
		options = append(options, "versions="+value)
	}
	return strings.TrimSuffix(base+"?"+strings.Join(options, "&"), "?")
}

func (a *app) warnIfPlain(t target) {
	if !vfs.IsVersioned(t.Path) && !t.isLocal() {
		a.warnf("the provider may still hold old versions, because this URL sees only current files; %s reaches them.", withVersions(t.url, "true"))
	}
}

// fateOf words the answer to whether data stays in the history.
func fateOf(kept bool, err error) fate {
	switch {
	case err != nil:
		return fateUnknown
	case kept:
		return fateKept
	}
	return fateLost
}

// tellHistory puts into the JSON result whether the bucket keeps history. A report
// is then versioned only if it does, or if the run has met old versions.
func (a *app) tellHistory(ctx context.Context, t target) {
	if !a.json {
		return
	}
	if a.result.History == "" {
		a.result.History = fateOf(vfs.VersioningEnabled(ctx, t.withHistory().Path))
	}
	if r := a.result.Report; r != nil && a.result.History != fateKept {
		r.Versioned = r.Versioned && metOldVersions(*r)
	}
}

func metOldVersions(r vfs.Report) bool {
	var files, all int64
	for _, t := range []vfs.Tally{r.Removed, r.Restored, r.Kept, r.Locked, r.Failed, r.HeldBack} {
		files += t.Files
		all += t.Versions + t.Markers
	}
	return all > files
}
