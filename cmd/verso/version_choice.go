package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

// versionChoice is the flags --version and --at of a command that reads one file.
type versionChoice struct {
	app *app
	id  string
	at  time.Time
}

func (a *app) versionFlags(cmd *cobra.Command, verb string) *versionChoice {
	c := &versionChoice{app: a}
	cmd.Flags().Var(textValue(&c.id), "version", verb+" the version with this `ID`")
	cmd.Flags().Var(a.timeValue(&c.at), "at", verb+" the file as it was at `TIME`")
	return c
}

// resolve returns the path to read, and an option that may be nil.
func (c *versionChoice) resolve(ctx context.Context, t target) (vfs.Path, vfs.ReadOption, error) {
	if c.id == "" {
		p, err := c.app.viewAt(ctx, t, &c.at)
		return p, nil, err
	}
	if c.app.given("at") {
		return nil, nil, usagef("--version and --at each choose a version; keep one")
	}
	if c.id == vfs.NullVersion {
		return t.Path, vfs.WithVersion(c.id), nil
	}
	t = t.withHistory()
	if err := t.needHistory(); err != nil {
		return nil, nil, err
	}
	return t.Path, vfs.WithVersion(c.id), nil
}

// whyMissing is the app's, for the version that was chosen.
func (c *versionChoice) whyMissing(ctx context.Context, t target, err error, folderAdvice string) error {
	switch {
	case c.id != "":
		return c.app.whyNoVersion(ctx, t, err, c.id)
	case c.app.given("at"):
		return c.app.whyNotThen(ctx, t, err, c.at, folderAdvice)
	}
	return c.app.whyMissing(ctx, t, err, folderAdvice)
}
