package cli

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
)

// WithHistory returns t for a command that destroys nothing. On GCS and Azure it
// reaches the history unless the URL says versions=false. The URL stays as it is.
func (t Target) WithHistory() Target {
	t.Path = vfs.HistoryOf(t.Path)
	return t
}

// NeedHistory refuses a plain store.
func (t Target) NeedHistory() error {
	switch {
	case vfs.IsVersioned(t.Path):
		return nil
	case t.IsLocal():
		return result.Failf(result.KindUnsupported, "the local disk keeps no history; this needs a versioned bucket")
	}
	return result.Failf(result.KindUnsupported, "%s is opened without its history; if the bucket keeps versions, write %s",
		t.URL, WithVersions(t.URL, "true"))
}

// RefuseHiddenHistory is for a command that deletes for good. On GCS and Azure,
// only the URL can say whether the history is to go too.
func (t Target) RefuseHiddenHistory(ctx context.Context, opts ...vfs.SweepOption) error {
	err := vfs.CheckHistory(ctx, t.Path, opts...)
	if IsRefusal(err, report.GuardHiddenHistory) {
		return result.Usagef("the bucket of %s keeps or has old versions; write %s to delete those for good too, or %s to leave them",
			t.URL, WithVersions(t.URL, "true"), WithVersions(t.URL, "false"))
	}
	return err
}

// ConfirmNoHistory is for the end of such a command. A role that may not read the
// bucket's settings, and anybody on Azure, may learn of versioning only by deleting.
func (t Target) ConfirmNoHistory(ctx context.Context, opts ...vfs.SweepOption) error {
	err := vfs.CheckHistory(ctx, t.Path, opts...)
	if IsRefusal(err, report.GuardHiddenHistory) {
		return result.Failf(result.KindOther,
			"the bucket has kept what was deleted as old versions; run this again with %s to delete those for good", WithVersions(t.URL, "true"))
	}
	return err
}

// WithVersions sets a URL's option versions. An empty value leaves it out.
func WithVersions(url, value string) string { return withOption(url, "versions", value) }

// NoteIfPlain is for a result that leaves out the history.
func (e *Env) NoteIfPlain(t Target) {
	if !vfs.IsVersioned(t.Path) && !t.IsLocal() {
		e.Note("history-unseen", "the provider may still hold old versions, because this URL sees only current files; %s reaches them.",
			WithVersions(t.URL, "true"))
	}
}

// NoteHistory says when a permanent delete may not be the end of the data.
func (e *Env) NoteHistory(t Target, r vfs.Report) {
	versioned := vfs.IsVersioned(t.Path)
	if r.Caveat != "" && result.Count(r.Removed) > 0 {
		if !versioned {
			e.Note("history-unseen", "this is a plain delete, and the provider may still hold old versions. %s", r.Caveat)
			return
		}
		e.Note("provider-keeps", "%s", r.Caveat)
	}
	e.NoteIfPlain(t)
	if versioned && !r.Versioned {
		e.Note("history-unseen", "the provider may still hold old versions, because this store does not list them.")
	}
}

// FindFate puts into the result whether the bucket keeps history. It returns why that is not known.
func (e *Env) FindFate(ctx context.Context, t Target) error {
	enabled, err := vfs.VersioningEnabled(ctx, t.WithHistory().Path)
	e.Result.History = result.FateOf(enabled, err)
	return err
}

// TellHistory is FindFate for a result that only a program needs it in. A report
// is then versioned only if the bucket keeps history, or if the run has met old versions.
func (e *Env) TellHistory(ctx context.Context, t Target) {
	if !e.Out.JSON {
		return
	}
	if e.Result.History == "" {
		_ = e.FindFate(ctx, t) // the result says that it is unknown
	}
	if r := e.Result.Report; r != nil && e.Result.History != result.FateKept {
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

// RefuseLoss refuses a change of one file that no history is known to undo.
// unknown is why the store did not tell, if it did not.
func (t Target) RefuseLoss(unknown error, change string) error {
	switch {
	case unknown == nil:
		return Refuse(GuardLoss, "no history would keep %s, so %s would be for good", t.URL, change)
	case IsAny(unknown, fs.ErrPermission, errors.ErrUnsupported):
		return Refuse(GuardLoss, "it is not known whether a history would keep %s (%s), so %s may be for good",
			t.URL, strings.TrimPrefix(Sentence(unknown), t.URL+": "), change)
	}
	return unknown
}
