package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/cmd/verso/internal/writing"
	"github.com/versofs/versofs/vfs"
)

// Cp is verso cp.
var Cp = cli.Command{
	Use:   "cp SRC|- DST [--version ID | --at TIME]",
	Short: "Copy a file, as it is or as it was, between any two stores",
	Long: `Copy one file, and replace DST if it exists. If DST ends in a slash or is a local
folder, the copy goes into it under the same name. With - for SRC, it writes the
standard input, as verso put does.

Content headers, metadata and tags are kept, or a note says what was dropped.
Within one bucket, so are the encryption, the key and the storage class. Data
under a KMS key is not copied into a bucket that would store it unencrypted.
A copy that fails leaves no part of the file. What the flags give outranks what
the source has, and metadata and tags are merged by name.

` + writing.Help + "\n\n" + cli.TimeHelp,
	Example: `  verso cp s3://bucket/config.yaml gs://other/saved/
  verso cp s3://bucket/config.yaml old.yaml --at 2h`,
	SuggestFor: []string{"copy"},
	Args:       []string{"a SRC", "a DST"},
	New:        func() cli.Work { return new(cp) },
	Details:    func() result.Details { return new(copied) },
}

type cp struct {
	from      source
	to        destination
	allowLoss vfs.Loss
	pace      cli.Pace

	// piped does the work if SRC is the standard input.
	piped *put
}

func (w *cp) Flags(f *cli.Flags) {
	w.from.add(f, "copy")
	w.to.add(f, "let an empty file replace data that no history keeps")
	w.pace.AddBandwidth(f)
	f.AllowLoss(&w.allowLoss, "let the copy lack its source's `encryption`", "encryption")
}

func (w *cp) Check(ctx context.Context, e *cli.Env) error {
	if e.Flags.Args[0] == "-" {
		if e.Flags.Given("version", "at") {
			return result.Usagef("the standard input has no versions; leave out --version and --at")
		}
		w.piped = &put{pace: w.pace, to: w.to}
		return w.piped.Check(ctx, e)
	}
	const ifFolder = "verso sync copies a folder"
	src, err := e.Open(ctx, e.Flags.Args[0])
	if err != nil {
		return err
	}
	if err := cmp.Or(src.CheckElements(), src.NeedFile(ifFolder)); err != nil {
		return err
	}
	if err := w.to.open(ctx, e, src.Base()); err != nil {
		return err
	}
	if err := w.from.check(ctx, e, src, ifFolder); err != nil {
		return e.EitherUnreachable(ctx, err, src, src)
	}
	if err := w.to.refuseFolderName(ctx); err != nil {
		return err
	}
	if w.from.version == nil && !w.to.allowEmpty && w.wouldEmpty(ctx) {
		return cli.Refuse(cli.GuardEmptySource,
			"%s is empty, as a program that failed would leave it, and no history is known to keep the data of %s", src.URL, w.to.URL)
	}
	return nil
}

// wouldEmpty reports whether the copy would put an empty file in the place of data, for
// good. What cannot be looked at is left for the copy to fail on.
func (w *cp) wouldEmpty(ctx context.Context) bool {
	if from, err := w.from.path.Stat(ctx); err != nil || from.Size != 0 {
		return false
	}
	if to, err := w.to.Stat(ctx); err != nil || to.Size == 0 {
		return false
	}
	kept, _ := vfs.SurvivesWrite(ctx, w.to.Path)
	return !kept
}

func (w *cp) Run(ctx context.Context, e *cli.Env) error {
	if w.piped != nil {
		return w.piped.Run(ctx, e)
	}
	d := &copied{Copy: copyFacts{Source: w.from.target.URL}}
	e.Result.Details = d
	ctx, budget, err := e.ShareBudget(ctx, w.pace)
	if err != nil {
		return err
	}
	stop := e.WatchTransfer(budget, 0)
	done, err := vfs.Copy(ctx, w.from.path, w.to.Path, w.options()...)
	stop()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return w.from.whyMissing(ctx, e, err)
	case err != nil:
		return e.EitherUnreachable(ctx, err, w.from.target, w.to.Target)
	}
	d.Written = &done.Size
	d.Copy.VersionID = done.VersionID
	d.Copy.Dropped = done.Dropped
	if len(done.Dropped) > 0 {
		e.Note("dropped", "not kept in the copy, wholly or in part: %s.", strings.Join(done.Dropped, ", "))
	}
	return nil
}

func (w *cp) options() []vfs.CopyOption {
	opts := []vfs.CopyOption{w.from.version, vfs.WithAllowLoss(w.allowLoss)}
	for _, opt := range w.to.options {
		opts = append(opts, opt)
	}
	return opts
}

type copied struct {
	Copy    copyFacts `json:"copy"`
	Written *int64    `json:"written,omitempty"`
}

type copyFacts struct {
	Source    string   `json:"source"`
	VersionID string   `json:"versionId,omitempty"`
	Dropped   []string `json:"dropped,omitempty"`
}

func (d *copied) Print(p *ui.Printer, r *result.Result) {
	if d.Written != nil {
		p.Printf("Copied %s from %s to %s", ui.Size(*d.Written), d.Copy.Source, r.URL)
	}
}
