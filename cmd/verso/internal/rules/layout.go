package rules

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs/retention"
)

const etcdManager = "etcd-manager"

// tool is a value of --layout.
type tool struct {
	name   string
	layout func(snapshotNames ...string) retention.Layout
	// takes is the one flag for layouts that it leaves open, if any.
	takes string
	// looks is what its backups are called, for when there are none.
	looks string
}

func fixed(layout func() retention.Layout) func(...string) retention.Layout {
	return func(...string) retention.Layout { return layout() }
}

var tools = []tool{
	{etcdManager, fixed(retention.EtcdManagerLayout), "", "the backups' own folders, such as .../backups/etcd/main"},
	{"k3s", retention.K3sLayout, "snapshot-name", "snapshots such as etcd-snapshot-NODE-1772600400"},
	{"rke2", retention.K3sLayout, "snapshot-name", "snapshots such as etcd-snapshot-NODE-1772600400"},
	{"talos", fixed(retention.TalosLayout), "", "snapshots such as CLUSTER-2026-03-04T05:06:07Z.snap.age"},
	{"openshift", fixed(retention.OpenShiftLayout), "depth", "snapshots such as snapshot_2026-03-04_050607.db"},
	{"vault", retention.VaultLayout, "snapshot-name", "snapshots such as vault-snapshot-1772600767123456789.snap"},
	{"consul", fixed(retention.ConsulLayout), "", "snapshots such as consul-1772600767123456789.snap"},
}

func toolNames() (names []string) {
	for _, t := range tools {
		names = append(names, t.name)
	}
	return names
}

// AddLayout declares the flags of the layout alone, for a command that thins nothing.
func (r *Rules) AddLayout(flags *cli.Flags) {
	r.flags = flags
	l := &r.Layout
	flags.Var(cli.Choice(&r.Preset, etcdManager), "preset", "the layout and the rules of `NAME`: etcd-manager")
	flags.Var(cli.Choice(&r.layoutName, toolNames()...), "layout", "the layout of `NAME`, without its rules: "+strings.Join(toolNames(), ", "))
	flags.Var(cli.List(&r.snapshotNames), "snapshot-name",
		"for k3s, rke2 and vault: the `NAME` that snapshots start with, if not the default (may be repeated)")
	flags.Var(cli.Text(&r.name), "name", "a backup's `NAME`, with its time as for date(1): snap-%Y%m%dT%H%M%SZ.db")
	flags.Var(cli.Text(&l.Pattern), "pattern", "a backup's whole name matches `REGEXP`")
	flags.Var(cli.Text(&l.TimeFormat), "time-format", "the `FORMAT` of the time part: unix, unixmilli, unixnano, or as in 2006-01-02T15:04:05")
	flags.Var(zoneValue(&r.Policy.Location), "timezone", "the `ZONE` of periods, and of times in names (default UTC)")
	flags.Var(cli.Count(&l.Depth, 1, 100), "depth", "a name has `N` path elements (default 1)")
	flags.Bool(&l.OneSeries, "one-series", "each name is a whole backup of the same thing, however the names differ")
	flags.Bool(&l.ByWriteTime, "by-write-time", "go by write times, even where they are in doubt")
	flags.Var(cli.Text(&l.LastFile), "last-file", "a backup is a folder, and `FILE` is written last in it")
	flags.Var(cli.List(&l.Required), "required-file", "a complete backup's folder also has `FILE` (may be repeated)")
	flags.Var(companionValue(l, false), "companion", "`FILE` goes with its backup, whose name the * stands for, as in '*.sha256' (may be repeated)")
	flags.Var(companionValue(l, true), "required-companion",
		"a complete backup also has `FILE`, as in '*.key' or 'keys-*.tar=db-*.sql' (may be repeated)")
	flags.Bool(&r.AllowEmpty, "allow-empty", "succeed where nothing is stored yet")
}

// companionValue reads FILE, or FILE=OF where each side has a *.
func companionValue(l *retention.Layout, required bool) *cli.Value {
	return &cli.Value{Kind: "strings", Repeats: true, Parse: func(text string) error {
		c := retention.Companion{File: text, Required: required}
		if file, of, _ := strings.Cut(text, "="); strings.Contains(file, "*") && strings.Contains(of, "*") {
			c.File = file
			c.Of = of
		}
		l.Companions = append(l.Companions, c)
		return nil
	}}
}

// CheckLayout completes the layout alone.
func (r *Rules) CheckLayout(e *cli.Env) error {
	complete := r.completePattern
	if r.tool() != nil {
		complete = r.completeTool
	}
	if err := complete(); err != nil {
		return err
	}
	r.Layout.Location = r.Policy.Location
	if err := r.Layout.Validate(); err != nil {
		return result.Usagef("%v", err)
	}
	return checkZone(e, r.Layout.Location)
}

// tool is nil for a pattern of the user's own.
func (r *Rules) tool() *tool {
	i := slices.Index(toolNames(), cmp.Or(r.layoutName, r.Preset))
	if i < 0 {
		return nil
	}
	return &tools[i]
}

func (r *Rules) completeTool() error {
	t := r.tool()
	if r.Preset != "" && r.Preset != t.name {
		return result.Usagef("--preset %s brings a layout of its own; leave out it, or --layout", r.Preset)
	}
	for _, flag := range []string{"name", "pattern", "time-format", "depth", "by-write-time", "last-file", "required-file", "snapshot-name"} {
		if r.flags.Given(flag) && flag != t.takes {
			return result.Usagef("--preset and --layout bring a layout of their own, and that of %s takes no --%s; leave out one of them", t.name, flag)
		}
	}
	l := t.layout(r.snapshotNames...)
	l.Depth = r.Layout.Depth
	l.OneSeries = l.OneSeries || r.Layout.OneSeries
	l.AllowManaged = r.Layout.AllowManaged
	l.Companions = append(l.Companions, r.Layout.Companions...)
	r.Layout = l
	return nil
}

func (r *Rules) completePattern() error {
	l := &r.Layout
	l.Folder = l.LastFile != ""
	if err := r.readName(); err != nil {
		return err
	}
	switch {
	case l.Pattern == "":
		return result.Usagef("no flag says what a backup looks like; give --preset etcd-manager, --layout NAME (%s), "+
			"--name 'snap-%%Y%%m%%dT%%H%%M%%SZ.db' or --pattern REGEXP",
			strings.Join(toolNames(), ", "))
	case len(r.snapshotNames) > 0:
		return result.Usagef("--snapshot-name is for --layout k3s, rke2 and vault; with --pattern, put the name in the pattern")
	case len(l.Required) > 0 && !l.Folder:
		return result.Usagef("--required-file is for backups that are folders; add --last-file with the file that is written last, or '*'")
	case l.TimeFormat == "" && strings.Contains(l.Pattern, "<time>"):
		return result.Usagef("--pattern has a time part, but --time-format is missing")
	}
	return nil
}

func (r *Rules) readName() error {
	if r.name == "" {
		return nil
	}
	if r.flags.Given("pattern", "time-format", "depth") {
		return result.Usagef("--name takes the place of --pattern, --time-format and --depth; leave out those, or it")
	}
	named, err := retention.NameLayout(r.name)
	if err != nil {
		return result.Usagef("%v", err)
	}
	l := &r.Layout
	l.Name = named.Name
	l.Pattern = named.Pattern
	l.TimeFormat = named.TimeFormat
	l.Depth = named.Depth
	return nil
}

// WhyNoBackups words retention.ErrNoBackups.
func (r *Rules) WhyNoBackups(t cli.Target, err error) error {
	tool := r.tool()
	badTime := errors.Is(err, retention.ErrBadTime)
	switch {
	case r.name != "":
		return result.NotFoundf("%v; check the URL and --name, and give --last-file if a backup is a folder", err)
	case badTime && tool == nil:
		return result.NotFoundf("%v; check --time-format, and that the time part holds nothing else", err)
	case badTime:
		return result.NotFoundf("%v; describe such names with --pattern and --time-format", err)
	case tool == nil:
		return result.NotFoundf("%v; check the URL and --pattern, and give --last-file if a backup is a folder", err)
	}
	otherwise := map[string]string{
		"snapshot-name": ", or give another start of their names with --snapshot-name",
		"depth":         ", or add --depth 2 if each has a folder",
	}
	return result.NotFoundf("none of the files in %s belongs to any %s backup; name the folder that holds %s%s",
		t.URL, tool.name, tool.looks, otherwise[tool.takes])
}

// CheckEmpty fails for a target with nothing in it, which is how a mistyped folder
// and an unmounted disk look.
func (r *Rules) CheckEmpty(ctx context.Context, e *cli.Env, t cli.Target) error {
	switch {
	case t.HasStar():
		return result.NotFoundf("nothing is stored below %s, and * in a URL is no wildcard; add --each to let it stand for a folder level", t.URL)
	case t.Look(ctx).IsFile():
		return result.NotFoundf("%s is a file; name the folder that holds the backups, or thin this file's versions with verso prune", t.URL)
	case !r.AllowEmpty:
		e.NoteSpelling(t)
		return cli.Refuse(cli.GuardNoBackups, "nothing is stored below %s", t.URL)
	}
	return nil
}
