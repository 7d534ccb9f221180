package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

func (a *app) catCommand() *cobra.Command {
	var (
		id string
		at time.Time
	)
	cmd := &cobra.Command{
		Use:   "cat URL [--version ID | --at TIME]",
		Short: "Print a file, as it is or as it was",
		Long:  "Write a file's content to the standard output.\n\n" + timeHelp,
		Example: `  verso cat s3://bucket/config.yaml
  verso cat s3://bucket/config.yaml --at 2h
  verso cat s3://bucket/config.yaml --version 3HL4kqtJlcpXroDT > old.yaml`,
	}
	cmd.Flags().Var(textValue(&id), "version", "print the version with this `ID`")
	cmd.Flags().Var(a.timeValue(&at), "at", "print the file as it was at `TIME`")
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		const advice = "verso ls shows the files in it"
		if id != "" && a.given("at") {
			return usagef("--version and --at each choose a version; keep one")
		}
		if err := t.needFile(advice); err != nil {
			return err
		}
		p, err := a.viewAt(ctx, t, &at)
		if err != nil {
			return err
		}
		var version vfs.ReadOption
		if id != "" {
			if err := t.needHistory(); err != nil && id != vfs.NullVersion {
				return err
			}
			version = vfs.WithVersion(id)
		}
		file, err := p.Open(ctx, version)
		switch {
		case id != "" && err != nil:
			return a.whyNoVersion(ctx, t, err, id)
		case a.given("at") && err != nil:
			return a.whyNotThen(ctx, t, err, at, advice)
		case err != nil:
			return a.whyMissing(ctx, t, err, advice)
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
	if err := t.needHistory(); err != nil {
		return nil, err
	}
	err := a.resolve(ctx, t, "at", at)
	return vfs.AsOf(t.Path, *at), err
}
