package retention

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
)

// This file has the rule for series: the names of one differ only in their time,
// unless the layout says otherwise.

const seriesHint = "give the pattern a part (?P<group>...) for what tells the series apart, or narrow it; " +
	"if each name is a whole backup of the same thing, set OneSeries"

// refusal is the error for an ambiguous input. guard is empty if no field of the layout settles it.
func refusal(root string, guard report.Guard, hint, format string, args ...any) error {
	reason := errs.Invalid(format, args...)
	if guard != "" {
		reason = &report.Refusal{Guard: guard, Err: reason}
	}
	return &vfs.OpError{Op: "plan retention", URL: root, Err: reason, Hint: hint, Option: string(guard)}
}

// checkSaysSeries refuses a pattern by which no series can be told. It is no part
// of Layout.Validate, because a stored plan has its decisions already.
func (m *matcher) checkSaysSeries(root string) error {
	if m.re == nil || m.OneSeries || m.time >= 0 || m.grouped() {
		return nil
	}
	return refusal(root, report.GuardSeries, seriesHint, "the pattern has neither a time part nor a group part, so it does not say which names are one series")
}

// checkOneSeries refuses a group whose names differ in more than their time.
func (m *matcher) checkOneSeries(root string, group []Decision) error {
	if m.re == nil || m.OneSeries || m.time < 0 {
		return nil
	}
	newest := group[len(group)-1].Name
	form := m.form(newest)
	for i := range slices.Backward(group) {
		if name := group[i].Name; m.form(name) != form {
			return refusal(root, report.GuardSeries, seriesHint, "%q and %q differ in more than their time, so they may be two series", name, newest)
		}
	}
	return nil
}

// sideFile matches the name of a log, or of a file that is still being written.
var sideFile = regexp.MustCompile(`(?i)\.(log|err|lock|tmp|temp|part|partial|filepart|incomplete|inprogress|uploading)$|(^|/)\.[^/]*$`)

// checkSideFiles refuses a group in which a checksum or a temporary file could take
// the place of a backup. Those are no whole backups, whatever the layout says.
func (m *matcher) checkSideFiles(root string, group []Decision) error {
	isSide := func(d Decision) bool {
		return d.State == Complete && (checksum.MatchString(d.Name) || sideFile.MatchString(d.Name))
	}
	if m.re == nil || m.Folder {
		return nil
	}
	side := slices.IndexFunc(group, isSide)
	if side < 0 || !slices.ContainsFunc(group, func(d Decision) bool { return d.State == Complete && !isSide(d) }) {
		return nil
	}
	return refusal(root, report.GuardPattern, "narrow the pattern, and name a file that goes with its backup as a companion",
		"%q looks like a checksum, a log or a temporary file, and the pattern takes it for a backup", group[side].Name)
}

// form is what a name has around its time.
type form struct{ before, after string }

func (m *matcher) form(name string) form {
	at := m.re.FindStringSubmatchIndex(name)
	if at == nil || at[2*m.time] < 0 {
		return form{}
	}
	return form{before: name[:at[2*m.time]], after: withoutCompression(name[at[2*m.time+1]:])}
}

func withoutCompression(name string) string {
	ending := path.Ext(name)
	stem := strings.TrimSuffix(name, ending)
	switch strings.ToLower(ending) {
	case ".gz", ".bz2", ".xz", ".zst", ".zstd", ".lz4", ".lz", ".lzo", ".lzma", ".br", ".z", ".zip", ".7z":
		return stem
	case ".tgz", ".tbz2", ".txz", ".tzst":
		return stem + ".tar"
	}
	return name
}

// keepTogether keeps the backups that have the time of one that stays. Of a dump
// and its compressed form, either may be the one that was never finished.
func (m *matcher) keepTogether(group []Decision) {
	if m.OneSeries {
		return
	}
	stays := func(d Decision) bool { return !d.Remove && d.State == Complete && d.Reason != d.flaw() }
	for tie := range runs(group, func(a, b *Decision) bool { return a.Time.Equal(b.Time) }) {
		if len(tie) == 1 || !slices.ContainsFunc(tie, stays) {
			continue
		}
		for i := range tie {
			if tie[i].Reason != RemoveGraceEnded {
				tie[i].spare(KeepSameTime)
			}
		}
	}
}
