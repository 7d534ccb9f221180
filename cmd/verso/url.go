package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

type linkJSON struct {
	URL       string    `json:"url"`
	VersionID string    `json:"versionId,omitempty"`
	Expires   time.Time `json:"expires"`
}

func (a *app) urlCommand() *cobra.Command {
	life := time.Hour
	cmd := &cobra.Command{
		Use:   "url URL [--version ID | --at TIME] [--expires DURATION]",
		Short: "Print a signed link to one version of a file",
		Long: `Print a link with which anybody can read one version, without credentials, until
it expires. Without --version or --at it is the version that is current now.

` + timeHelp,
		Example: `  verso url s3://bucket/report.pdf --expires 2d
  verso url s3://bucket/report.pdf --version 3HL4kqtJlcpXroDT`,
	}
	choice := a.versionFlags(cmd, "link to")
	cmd.Flags().Var(durationValue(&life), "expires", "let the link last for this `DURATION`, up to 7d (default 1h)")
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		const advice = "a link is to one file"
		if life < time.Second || life > 7*24*time.Hour {
			return usagef("--expires must be from 1s to 7d")
		}
		if err := cmp.Or(t.checkElements(), t.needFile(advice)); err != nil {
			return err
		}
		p, version, err := choice.resolve(ctx, t)
		if err != nil {
			return err
		}
		asked := time.Now().Add(life)
		link, err := vfs.SignedURL(ctx, p, life, version)
		if err != nil {
			return choice.whyMissing(ctx, t, err, advice)
		}
		a.result.Link = &linkJSON{URL: link.URL, VersionID: link.VersionID, Expires: link.Expires.UTC()}
		a.printf("%s", link.URL)
		if link.VersionID == "" {
			a.warnf("the link is not tied to a version, so it gives whatever the file holds when it is used.")
		}
		if asked.Sub(link.Expires) > time.Second {
			a.warnf("the link ends early, at %s, with the credentials that signed it.", a.stamp(link.Expires))
		}
		return nil
	})
}
