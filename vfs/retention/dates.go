package retention

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/report"
)

// This file holds the times in the names against the times of writing.

// misdated reports whether b was written before the time in its name, by more
// than any time zone explains.
func (b *Backup) misdated() bool {
	return !b.Changed.IsZero() && b.Time.Sub(b.Changed) > timespec.Day
}

// keepRivals keeps the backups that may be newer than the one whose name says so.
func (m *matcher) keepRivals(s series, newest *Decision) {
	if newest.misdated() {
		d := s.newest(func(d *Decision) bool { return d.sound() && !d.misdated() })
		if d != nil && d.Time.Sub(newest.Changed) > timespec.Day {
			d.keep(KeepNewest)
		}
	}
	if m.time >= 0 {
		keepBackdated(s, newest)
	}
	if !m.wallClock {
		return
	}
	// When the clocks go back, a later backup gets an earlier name.
	for i := len(s.all) - 1; i >= 0 && newest.Time.Sub(s.all[i].Time) < time.Hour; i-- {
		d := &s.all[i]
		sameHour := m.repeated(d.Time) && m.repeated(newest.Time)
		if d.sound() && (sameHour || d.Changed.After(newest.Changed)) {
			d.keep(KeepNewest)
		}
	}
}

// onTime reports whether b was written within two days of the time in its name.
func (b *Backup) onTime() bool { return dating{b.Time, b.Changed}.agree() }

// keepBackdated keeps the backup that was written last, if its name is far older. Where
// names had been right until then, its writer's clock or format has gone wrong.
func keepBackdated(s series, newest *Decision) {
	const oneUpload = 10 * time.Minute // within which a copy writes many, in any order
	var last *Decision
	for i := range s.all {
		d := &s.all[i]
		if d.sound() && d.OldSize == 0 && (last == nil || d.Changed.After(last.Changed)) {
			last = d
		}
	}
	if last != nil && newest.onTime() && !last.onTime() && last.Changed.Sub(newest.Changed) > oneUpload {
		last.keep(KeepNewest)
	}
}

// repeated reports whether the clocks show t's hour twice.
func (m *matcher) repeated(t time.Time) bool {
	hour := func(d time.Duration) int { return t.Add(d).In(m.zone).Hour() }
	return hour(0) == hour(time.Hour) || hour(0) == hour(-time.Hour)
}

// reorderings returns the format with day and month exchanged, and with a year of two
// digits also in the other orders. RFC 3339 leaves no doubt.
func reorderings(format string) (others []string) {
	orders := [][3]string{{"06", "02", "01"}}
	if !strings.Contains(format, "2006") {
		orders = append(orders, [][3]string{{"02", "01", "06"}, {"01", "06", "02"}, {"01", "02", "06"}, {"02", "06", "01"}}...)
	}
	for _, o := range orders {
		other := strings.NewReplacer("2006", "2006", "002", "002", "15", "15", "06", o[0], "01", o[1], "02", o[2], "_2", "_1", "1", "2", "2", "1").Replace(format)
		if format != time.RFC3339 && other != format && usableFormat(other) {
			others = append(others, other)
		}
	}
	return others
}

// timeAs reads the time in a name by another format.
func (m *matcher) timeAs(format, name string) (time.Time, bool) {
	parts := m.re.FindStringSubmatch(name)
	if parts == nil {
		return time.Time{}, false
	}
	t, err := time.ParseInLocation(format, parts[m.time], m.zone)
	return t, err == nil
}

// errReordered is for a format that fits worse than another. sign says what shows that.
func (m *matcher) errReordered(root, other, sign string) error {
	return refusal(root, report.GuardTimeFormat, "check the time format: 06 is the year, 01 the month and 02 the day",
		"the time format %q seems to have day and month swapped, or the year: %s %q", m.TimeFormat, sign, other)
}

// checkUnparsed refuses a format if a name can be read only in another order, and all
// the backups' names can be read that way too.
func (m *matcher) checkUnparsed(root, name string, backups []string) error {
	for _, other := range m.reorderings {
		fails := func(backup string) bool {
			_, ok := m.timeAs(other, backup)
			return !ok
		}
		if _, ok := m.timeAs(other, name); ok && len(backups) > 0 && !slices.ContainsFunc(backups, fails) {
			return m.errReordered(root, other, fmt.Sprintf("%q can only be read as", name))
		}
	}
	return nil
}

// checkDateOrder refuses a format under which the times of writing contradict the
// names, where they agree with the parts of the date in another order.
func (m *matcher) checkDateOrder(root string, group []Decision) error {
	for _, other := range m.reorderings {
		if m.fitsBetter(other, group) {
			return m.errReordered(root, other, fmt.Sprintf("the times at which backups such as %q were written fit only", group[0].Name))
		}
	}
	return nil
}

func (m *matcher) fitsBetter(other string, group []Decision) bool {
	var given, reordered []dating
	for i := range group {
		d := &group[i]
		t, ok := m.timeAs(other, d.Name)
		if !ok {
			return false // this name can only be read as given
		}
		if d.State == Complete && !d.Changed.IsZero() {
			given = append(given, dating{d.Time, d.Changed})
			reordered = append(reordered, dating{t, d.Changed})
		}
	}
	if writtenOnTime(given) {
		return false
	}
	// Copied backups can be in any order by chance. So an order speaks only for day and month
	// swapped, and not against a format that is as in ISO 8601.
	byChance := isoOrder.MatchString(m.TimeFormat) || other != m.reorderings[0]
	inOrder := writtenInOrder(reordered) && !writtenInOrder(given)
	inThePast := slices.ContainsFunc(given, dating.isAhead) && !slices.ContainsFunc(reordered, dating.isAhead)
	return writtenOnTime(reordered) || (!byChance && (inOrder || inThePast))
}

var isoOrder = regexp.MustCompile(`^\D*(20)?06\D?01\D?02`)

// dating is the time in a backup's name, and when it was written.
type dating struct{ named, written time.Time }

func (d dating) agree() bool { return d.written.Sub(d.named).Abs() < 2*timespec.Day }

func (d dating) isAhead() bool { return d.named.Sub(d.written) > 2*timespec.Day }

// writtenOnTime reports whether most backups were written within two days of their name's time.
func writtenOnTime(all []dating) bool {
	n := 0
	for _, d := range all {
		if d.agree() {
			n++
		}
	}
	return 2*n > len(all)
}

func writtenInOrder(all []dating) bool {
	slices.SortStableFunc(all, func(a, b dating) int { return a.named.Compare(b.named) })
	return slices.IsSortedFunc(all, func(a, b dating) int {
		if a.named.Equal(b.named) {
			return 0
		}
		return a.written.Compare(b.written)
	})
}

var dateInName = regexp.MustCompile(`(?:^|\D)(20\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?([0-3]\d)(?:\d{4}|\d{6})?(?:\D|$)`)

func dateIn(name string) string {
	if parts := dateInName.FindStringSubmatch(name); parts != nil {
		return parts[1] + parts[2] + parts[3]
	}
	return ""
}

const writeTimeHint = "give the pattern a part (?P<time>...); if the write times are right, set ByWriteTime"

// checkWriteTimes refuses to go by write times if that removes the backup with
// the latest date in its name: a copy or a touch has made an older one look new.
func (m *matcher) checkWriteTimes(root string, group []Decision, now time.Time) error {
	if m.ByWriteTime || m.re == nil || m.time >= 0 {
		return nil
	}
	type named struct{ date, name string }
	var kept, removed named
	tomorrow := now.Add(timespec.Day).Format("20060102")
	for i := range group {
		d := &group[i]
		latest := &kept
		if d.Remove {
			latest = &removed
		}
		if date := dateIn(d.Name); d.sound() && date >= latest.date && date <= tomorrow {
			*latest = named{date, d.Name}
		}
	}
	if kept.name == "" || removed.date <= kept.date {
		return nil
	}
	return refusal(root, report.GuardWriteTime, writeTimeHint,
		"%q has the latest date in its name, but would be removed because %q was written after it", removed.name, kept.name)
}
