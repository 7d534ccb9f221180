package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs/retention"
)

const etcdManager = "etcd-manager"

// maxNamed is the most ignored files that --list and --json name.
const maxNamed = 100_000

// namedLayout is a value of --layout.
type namedLayout struct {
	name string
	make func(snapshotNames ...string) retention.Layout
	// takes is the one flag for layouts that it leaves open, if any.
	takes string
	// looks is what its backups are called, for when there are none.
	looks string
}

func namedLayouts() []namedLayout {
	fixed := func(f func() retention.Layout) func(...string) retention.Layout {
		return func(...string) retention.Layout { return f() }
	}
	const k3s = "snapshots such as etcd-snapshot-NODE-1772600400"
	return []namedLayout{
		{etcdManager, fixed(retention.EtcdManagerLayout), "", "the backups' own folders, such as .../backups/etcd/main"},
		{"k3s", retention.K3sLayout, "snapshot-name", k3s},
		{"rke2", retention.K3sLayout, "snapshot-name", k3s},
		{"talos", fixed(retention.TalosLayout), "", "snapshots such as CLUSTER-2026-03-04T05:06:07Z.snap.age"},
		{"openshift", fixed(retention.OpenShiftLayout), "depth", "snapshots such as snapshot_2026-03-04_050607.db"},
		{"vault", retention.VaultLayout, "snapshot-name", "snapshots such as vault-snapshot-1772600767123456789.snap"},
		{"consul", fixed(retention.ConsulLayout), "", "snapshots such as consul-1772600767123456789.snap"},
	}
}

func layoutNames() (names []string) {
	for _, l := range namedLayouts() {
		names = append(names, l.name)
	}
	return names
}

// companionValue reads FILE, or FILE=OF where each side has a *.
func companionValue(l *retention.Layout, required bool) *value {
	v := listValue(new([]string))
	v.parse = func(text string) error {
		c := retention.Companion{File: text, Required: required}
		if file, of, _ := strings.Cut(text, "="); strings.Contains(file, "*") && strings.Contains(of, "*") {
			c.File, c.Of = file, of
		}
		l.Companions = append(l.Companions, c)
		return nil
	}
	return v
}

func (a *app) retainLayout(f *retainFlags) (retention.Layout, error) {
	choose := a.patternLayout
	if f.preset != "" || f.layoutName != "" {
		choose = a.toolLayout
	}
	l, err := choose(f)
	if err != nil {
		return l, err
	}
	l.Location = f.policy.Location
	if err := l.Validate(); err != nil {
		return l, usagef("%v", err)
	}
	return l, nil
}

func (a *app) toolLayout(f *retainFlags) (retention.Layout, error) {
	name := cmp.Or(f.layoutName, f.preset)
	tool := namedLayouts()[slices.Index(layoutNames(), name)]
	l := tool.make(f.snapshotNames...)
	if f.preset != "" && f.preset != name {
		return l, usagef("--preset %s brings a layout of its own; leave out it, or --layout", f.preset)
	}
	for _, flag := range []string{"pattern", "time-format", "depth", "by-write-time", "last-file", "required-file", "snapshot-name"} {
		if a.given(flag) && flag != tool.takes {
			return l, usagef("--preset and --layout bring a layout of their own, and that of %s takes no --%s; leave out one of them", name, flag)
		}
	}
	l.Depth, l.OneSeries, l.AllowManaged = f.layout.Depth, l.OneSeries || f.layout.OneSeries, f.layout.AllowManaged
	l.Companions = append(l.Companions, f.layout.Companions...)
	return l, nil
}

func (a *app) patternLayout(f *retainFlags) (retention.Layout, error) {
	l := f.layout
	switch l.Folder = l.LastFile != ""; {
	case l.Pattern == "":
		return l, usagef("retain needs to know what a backup looks like; give --preset etcd-manager, --layout NAME (%s) or --pattern REGEXP", strings.Join(layoutNames(), ", "))
	case len(f.snapshotNames) > 0:
		return l, usagef("--snapshot-name is for --layout k3s, rke2 and vault; with --pattern, put the name in the pattern")
	case len(l.Required) > 0 && !l.Folder:
		return l, usagef("--required-file is for backups that are folders; add --last-file with the file that is written last, or '*'")
	case l.TimeFormat == "" && strings.Contains(l.Pattern, "<time>"):
		return l, usagef("--pattern has a time part, but --time-format is missing")
	}
	return l, nil
}

// whyNoBackups words retention.ErrNoBackups.
func (a *app) whyNoBackups(t target, err error) error {
	switch {
	case errors.Is(err, retention.ErrBadTime) && a.given("pattern"):
		return failf(kindNotFound, "%v; check --time-format, and that the time part holds nothing else", err)
	case errors.Is(err, retention.ErrBadTime):
		return failf(kindNotFound, "%v; describe such names with --pattern and --time-format", err)
	case a.given("pattern"):
		return failf(kindNotFound, "%v; check the URL and --pattern, and give --last-file if a backup is a folder", err)
	}
	name := strings.TrimSpace(a.cmd.Flags().Lookup("layout").Value.String())
	tool := namedLayouts()[max(0, slices.Index(layoutNames(), strings.ToLower(name)))]
	advice := map[string]string{"snapshot-name": ", or give another start of their names with --snapshot-name", "depth": ", or add --depth 2 if each has a folder"}
	return failf(kindNotFound, "none of the files in %s belongs to any %s backup; name the folder that holds %s%s", t.url, tool.name, tool.looks, advice[tool.takes])
}
