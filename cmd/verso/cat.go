package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

func (a *app) catCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cat URL [--version ID | --at TIME]",
		Short: "Print a file, as it is or as it was",
		Long:  "Write a file's content to the standard output.\n\n" + timeHelp,
		Example: `  verso cat s3://bucket/config.yaml
  verso cat s3://bucket/config.yaml --at 2h
  verso cat s3://bucket/config.yaml --version 3HL4kqtJlcpXroDT > old.yaml`,
	}
	choice := a.versionFlags(cmd, "print")
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		const advice = "verso ls shows the files in it"
		if err := t.needFile(advice); err != nil {
			return err
		}
		p, version, err := choice.resolve(ctx, t)
		if err != nil {
			return err
		}
		file, err := p.Open(ctx, version)
		if err != nil {
			return choice.whyMissing(ctx, t, err, advice)
		}
		defer file.Close()
		_, err = io.Copy(a.out, file)
		return err
	})
}

const timeHelp = `TIME is an RFC 3339 time, a date (its start, in the local zone), or an age such
as 2h or 7d, by the store's clock.`

// viewAt returns t as of --at, or as it is without that flag.
func (a *app) viewAt(ctx context.Context, t target, at *time.Time) (vfs.Path, error) {
	if !a.given("at") {
		return t.Path, nil
	}
	t = t.withHistory()
	if err := t.needHistory(); err != nil {
		return nil, err
	}
	err := a.resolve(ctx, t, "at", at)
	return vfs.AsOf(t.Path, *at), err
}
