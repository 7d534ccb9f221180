package main

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// addKeepFlags adds retain's rules, worded for versions.
func addKeepFlags(cmd *cobra.Command, p *retention.Policy, oldest *bool) {
	flags := cmd.Flags()
	flags.Var(countValue(&p.Last, 0, math.MaxInt), "keep-last", "keep the newest `N` versions, the current one among them")
	flags.Var(durationValue(&p.Within), "keep-within", "keep all that were written less than `D` ago")
	for _, rule := range periodRules(p) {
		flags.Var(countValue(&rule.Count, 0, math.MaxInt), "keep-"+rule.name, "keep one for each of the last `N` "+rule.unit+"s that have one")
		flags.Var(durationValue(&rule.Within), "keep-within-"+rule.name, "keep one for each "+rule.unit+", for `D`")
	}
	flags.BoolVar(oldest, "oldest", false, "keep each period's oldest version, not its newest")
	flags.BoolVar(&p.AllowShrink, "allow-shrink", false, "let smaller versions push out larger ones")
	flags.Var(parsed("zone", &p.Location, parseZone), "timezone", "the `ZONE` of periods (default UTC)")
}

// addKeepRules puts those rules into a prune's policy, and reports whether there are any.
func (a *app) addKeepRules(p *vfs.PrunePolicy, rules retention.Policy, oldest bool) (bool, error) {
	var periodic, given bool
	for _, rule := range periodRules(&rules) {
		rule.Oldest, periodic = oldest, periodic || rule.Count > 0 || rule.Within > 0
	}
	a.cmd.Flags().Visit(func(f *pflag.Flag) { given = given || strings.HasPrefix(f.Name, "keep-") })
	p.Last, p.Within, p.Location = rules.Last, rules.Within, rules.Location
	p.AllowShrink = rules.AllowShrink
	p.Hourly, p.Daily, p.Weekly = vfs.Periods(rules.Hourly), vfs.Periods(rules.Daily), vfs.Periods(rules.Weekly)
	p.Monthly, p.Yearly = vfs.Periods(rules.Monthly), vfs.Periods(rules.Yearly)
	switch thins := periodic || p.Last > 0 || p.Within > 0; {
	case given && !thins:
		return false, usagef("a rule of zero keeps no backup; give one above zero, such as --keep-daily 30")
	case !periodic && (oldest || a.given("timezone")):
		return false, usagef("--oldest and --timezone are about periods; add a rule such as --keep-daily 30")
	default:
		return thins, nil
	}
}

// chooseFile sets --file if the URL names a file and no folder. The command that
// a dry run offers then has that flag.
func (a *app) chooseFile(ctx context.Context, t target) error {
	if t.folder {
		return nil
	}
	if _, err := newest(vfs.Versions(ctx, t.Path)); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrInvalid) {
		return nil // a role for one tree may not list its name as a file
	} else if err != nil {
		return err
	}
	switch found, err := t.findFolder(ctx); {
	case found:
		return usagef("%s names both a file and a folder; add --file for the file, or -r for the folder", t.url)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errs.ErrNamesFile), errors.Is(err, fs.ErrPermission), err == nil:
		return a.cmd.Flags().Set("file", "true")
	default:
		return err
	}
}
