package retention

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/timespec"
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

// repeated reports whether the clocks show t's hour twice.
func (m *matcher) repeated(t time.Time) bool {
	hour := func(d time.Duration) int { return t.Add(d).In(m.zone).Hour() }
	return hour(0) == hour(time.Hour) || hour(0) == hour(-time.Hour)
}

// swapDayAndMonth returns the format with the two exchanged, or "" if it does not
// have both as numbers. RFC 3339 leaves no doubt.
func swapDayAndMonth(format string) string {
	swapped := strings.NewReplacer("2006", "2006", "002", "002", "15", "15", "01", "02", "02", "01", "_2", "_1", "1", "2", "2", "1").Replace(format)
	if format == time.RFC3339 || swapped == format || !usableFormat(swapped) {
		return ""
	}
	return swapped
}

// swappedTime reads the time in a name with day and month exchanged.
func (m *matcher) swappedTime(name string) (time.Time, bool) {
	parts := m.re.FindStringSubmatch(name)
	if m.swapped == "" || parts == nil {
		return time.Time{}, false
	}
	t, err := time.ParseInLocation(m.swapped, parts[m.time], m.zone)
	return t, err == nil
}

func (m *matcher) errSwapped(root, format string, args ...any) error {
	return refusal(root, "TimeFormat", "check the time format: 01 is the month and 02 the day",
		"the time format %q seems to have day and month swapped: "+format+" %q", slices.Concat([]any{m.TimeFormat}, args, []any{m.swapped})...)
}

// checkUnparsed refuses a format if a name can be read only with day and month exchanged,
// and all the backups' names can be read that way too.
func (m *matcher) checkUnparsed(root, name string, backups []Decision) error {
	onlyAsGiven := func(d Decision) bool {
		_, ok := m.swappedTime(d.Name)
		return !ok
	}
	if name == "" || len(backups) == 0 || slices.ContainsFunc(backups, onlyAsGiven) {
		return nil
	}
	return m.errSwapped(root, "%q can only be read as", name)
}

// checkDayAndMonth refuses a format under which the times of writing contradict the
// names, where they agree once day and month are exchanged.
func (m *matcher) checkDayAndMonth(root string, group []Decision) error {
	if m.swapped == "" {
		return nil
	}
	var given, swapped []dating
	for i := range group {
		d := &group[i]
		other, ok := m.swappedTime(d.Name)
		if !ok {
			return nil // this name can only be read as given
		}
		if d.State == Complete && !d.Changed.IsZero() {
			given = append(given, dating{d.Time, d.Changed})
			swapped = append(swapped, dating{other, d.Changed})
		}
	}
	onlySwapped := func(agree func([]dating) bool) bool { return agree(swapped) && !agree(given) }
	// A few copied backups can be in any order by chance. That outweighs no format that is as in ISO 8601.
	outOfOrder := onlySwapped(writtenInOrder) && !writtenOnTime(given) && !isoOrder.MatchString(m.TimeFormat)
	if onlySwapped(writtenOnTime) || outOfOrder {
		return m.errSwapped(root, "the times at which backups such as %q were written fit only", group[0].Name)
	}
	return nil
}

var isoOrder = regexp.MustCompile(`^\D*(20)?06\D?01\D?02`)

// dating is the time in a backup's name, and when it was written.
type dating struct{ named, written time.Time }

// writtenOnTime reports whether most backups were written within two days of their name's time.
func writtenOnTime(all []dating) bool {
	n := 0
	for _, d := range all {
		if d.written.Sub(d.named).Abs() < 2*timespec.Day {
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
	return refusal(root, "ByWriteTime", writeTimeHint,
		"%q has the latest date in its name, but would be removed because %q was written after it", removed.name, kept.name)
}
