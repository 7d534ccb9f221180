package files

import (
	"context"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
)

// URL is verso url.
var URL = cli.Command{
	Use:   "url URL [--version ID | --at TIME] [--expires DURATION]",
	Short: "Print a signed link to one version of a file",
	Long: `Print a link with which anybody can read one version, without credentials, until
it expires. Without --version or --at it is the version that is current now.

` + cli.TimeHelp,
	Example: `  verso url s3://bucket/report.pdf --expires 2d
  verso url s3://bucket/report.pdf --version 3HL4kqtJlcpXroDT`,
	SuggestFor: []string{"presign", "link"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return &url{life: time.Hour} },
	Details:    func() result.Details { return new(linked) },
}

type url struct {
	source source
	life   time.Duration
}

func (w *url) Flags(f *cli.Flags) {
	w.source.add(f, "link to")
	f.Var(cli.Duration(&w.life), "expires", "let the link last for this `DURATION`, up to 7d (default 1h)")
}

func (w *url) Check(ctx context.Context, e *cli.Env) error {
	t, err := e.Open(ctx, e.Flags.Args[0])
	if err != nil {
		return err
	}
	if w.life < time.Second || w.life > 7*timespec.Day {
		return result.Usagef("--expires must be from 1s to 7d")
	}
	if err := t.CheckElements(); err != nil {
		return err
	}
	return w.source.check(ctx, e, t, "a link is to one file")
}

func (w *url) Run(ctx context.Context, e *cli.Env) error {
	asked := time.Now().Add(w.life)
	signed, err := vfs.SignedURL(ctx, w.source.path, w.life, w.source.version)
	if err != nil {
		return w.source.whyMissing(ctx, e, err)
	}
	e.Result.Details = &linked{link{URL: signed.URL, VersionID: signed.VersionID, Expires: signed.Expires.UTC()}}
	if signed.VersionID == "" {
		e.Note("link-without-version", "the link is not tied to a version, so it gives whatever the file holds when it is used.")
	}
	if asked.Sub(signed.Expires) > time.Second {
		e.Note("link-ends-early", "the link ends early, at %s, with the credentials that signed it.", e.Out.Stamp(signed.Expires))
	}
	return nil
}

type linked struct {
	Link link `json:"link"`
}

type link struct {
	URL       string    `json:"url"`
	VersionID string    `json:"versionId,omitempty"`
	Expires   time.Time `json:"expires"`
}

func (d *linked) Print(p *ui.Printer, _ *result.Result) { p.Printf("%s", d.Link.URL) }
