package retention

import (
	"cmp"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
)

// This file judges whether what a pattern has matched can be trusted as one
// series of backups.

// flaw is why a backup may be of no use, from the least grave to the gravest.
// Only the backups with their group's least flaw count towards the rules, so a
// group of nothing but logs is thinned like any other.
type flaw uint8

const (
	sound flaw = iota
	companion
	empty
	link
)

var flawReasons = [...]Reason{companion: KeepCompanion, empty: KeepEmpty, link: KeepLink}

// doesNotCount reports whether d stays without filling a place in the rules.
func (d *Decision) doesNotCount() bool { return slices.Contains(flawReasons[companion:], d.Reason) }

func (b *Backup) flaw() flaw {
	switch {
	case b.Link:
		return link
	case b.Empty || b.Size == 0:
		return empty
	case isCompanion(b.Name):
		return companion
	}
	return sound
}

func leastFlaw(group []Decision) flaw {
	least := link
	for i := range group {
		if group[i].restorable() {
			least = min(least, group[i].flaw())
		}
	}
	return least
}

// counting yields the backups that count towards the rules.
func counting(group []Decision) iter.Seq[*Decision] {
	return func(yield func(*Decision) bool) {
		least := leastFlaw(group)
		for i := range group {
			if d := &group[i]; d.State == Complete && d.flaw() == least && !yield(d) {
				return
			}
		}
	}
}

// isCompanion reports whether a name is that of a checksum, a signature, a log
// or a temporary file.
func isCompanion(name string) bool {
	switch strings.TrimSuffix(strings.ToLower(path.Ext(name)), "sum") {
	case ".md5", ".sha", ".sha1", ".sha224", ".sha256", ".sha384", ".sha512", ".b2", ".b3", ".crc", ".sfv", ".check",
		".sig", ".asc", ".minisig", ".log", ".err", ".lock",
		".tmp", ".temp", ".part", ".partial", ".filepart", ".incomplete", ".inprogress", ".uploading":
		return true
	}
	return strings.HasPrefix(name[strings.LastIndexByte(name, '/')+1:], ".") // as rsync names a file that it is writing
}

// misdated reports whether b was written before the time in its name, by more
// than any time zone explains.
func (b *Backup) misdated() bool {
	return !b.Changed.IsZero() && b.Time.Sub(b.Changed) > timespec.Day
}

// keepRivals keeps the backups that may be newer than the one whose name says so.
func (m *matcher) keepRivals(s series, newest *Decision) {
	if newest.misdated() {
		d := s.newest(func(i int) bool { return s.counts[i] && !s.all[i].misdated() })
		if d != nil && d.Time.Sub(newest.Changed) > timespec.Day {
			d.keep(KeepNewest)
		}
	}
	if !m.wallClock {
		return
	}
	// When the clocks go back, a later backup gets an earlier name.
	for i := len(s.all) - 1; i >= 0 && newest.Time.Sub(s.all[i].Time) < time.Hour; i-- {
		if d := &s.all[i]; s.counts[i] && (d.Changed.After(newest.Changed) || m.repeated(d.Time) && m.repeated(newest.Time)) {
			d.keep(KeepNewest)
		}
	}
}

// repeated reports whether the clocks show t's hour twice.
func (m *matcher) repeated(t time.Time) bool {
	hour := func(d time.Duration) int { return t.Add(d).In(m.zone).Hour() }
	return hour(0) == hour(time.Hour) || hour(0) == hour(-time.Hour)
}

// keepTogether keeps what belongs to a backup that stays: the others with its
// time, which may be its parts, and the companions that are named after it.
func (m *matcher) keepTogether(group []Decision) {
	stays := func(d Decision) bool {
		return !d.Remove && d.State == Complete && d.Reason != "" && !d.doesNotCount()
	}
	due := func(d *Decision) bool {
		return d.Reason == RemoveExpired || d.Reason == RemoveRemnant || d.Reason == RemoveIdle
	}
	for tie := range runs(group, func(a, b *Decision) bool { return a.Time.Equal(b.Time) }) {
		if len(tie) == 1 || !slices.ContainsFunc(tie, stays) {
			continue
		}
		for i := range tie {
			if d := &tie[i]; due(d) && (!m.OneSeries || isCompanion(d.Name)) {
				d.Remove, d.Reason = false, KeepSameTime
			}
		}
	}
	companions := map[string][]*Decision{}
	for i := range group {
		if d := &group[i]; due(d) && isCompanion(d.Name) {
			stem := strings.TrimSuffix(d.Name, path.Ext(d.Name))
			companions[stem] = append(companions[stem], d)
		}
	}
	for i := 0; i < len(group) && len(companions) > 0; i++ {
		if stays(group[i]) {
			for _, d := range companions[group[i].Name] {
				d.Remove, d.Reason = false, KeepCompanion
			}
		}
	}
}

// refusal is the error for an ambiguous input. field is the layout's field that settles it.
func refusal(root, field, hint, format string, args ...any) error {
	return &vfs.OpError{Op: "plan retention", URL: root, Err: errs.Invalid(format, args...), Hint: hint, Option: field}
}

// keepLastLarge keeps the last backup before a collapse in size. A failed job
// leaves a tiny dump, or a small file with another form of name. largest is the
// largest of the newer ones that stay, and starts as another group's if this one is idle.
func (m *matcher) keepLastLarge(group []Decision, largest *Decision) {
	const tiny = 16 << 10 // an empty tar archive has 10 KiB
	for i, least := len(group)-1, leastFlaw(group); i >= 0; i-- {
		d := &group[i]
		if d.State != Complete || d.flaw() != least || d.Reason == KeepFuture {
			continue
		}
		if d.Remove && largest != nil && d.Size/10 > largest.Size &&
			(d.Size/100 > largest.Size && largest.Size < tiny || m.re != nil && m.form(d.Name).words != m.form(largest.Name).words) {
			d.spare(KeepLastLarge)
		}
		if !d.Remove && (largest == nil || d.Size > largest.Size) {
			largest = d
		}
	}
}

// keepOtherSeries keeps the last backup with one form of name while those with
// another form, taken before and after it, go on. If the two take turns, that would
// be too few, so it refuses. A form that follows another is only a change of name.
func (m *matcher) keepOtherSeries(root string, group []Decision) error {
	if m.OneSeries || m.re == nil {
		return nil
	}
	type span struct {
		first, last *Decision
		kept        bool
		// turns counts the unbroken stretches of its backups.
		backups, turns int
		// from and to span the dates in its names, where the times are those of writing.
		from, to string
		form
	}
	var all []*span
	byWords := map[string]*span{}
	var previous *span
	labels := m.labels(group)
	for d := range counting(group) {
		form := m.labelledForm(d, labels)
		s := byWords[form.words]
		if s == nil {
			s = &span{first: d, form: form}
			byWords[form.words], all = s, append(all, s)
		}
		s.last, s.kept = d, s.kept || !d.Remove
		if m.time < 0 {
			if date := dateIn(d.Name); date != "" {
				s.from, s.to = min(cmp.Or(s.from, date), date), max(s.to, date)
			}
		}
		if s.backups++; s != previous {
			s.turns, previous = s.turns+1, s
		}
	}
	// A hash that comes once names no series. Where there are several, other hex
	// words are hashes too, although a few of them look like a word and a number.
	forms := len(all)
	all = slices.DeleteFunc(all, func(s *span) bool { return s.random && s.first == s.last })
	hashed := forms-len(all) >= 3
	for _, goesOn := range all {
		if !goesOn.kept || goesOn.first == goesOn.last {
			continue
		}
		var earliest *Decision // of those spared
		for _, s := range all {
			before := s.last.Time.Before(goesOn.first.Time)
			// A copy writes one series after the other, so only their names show the overlap.
			copied := before && max(s.from, goesOn.from) < min(s.to, goesOn.to)
			if s.kept || hashed && s.hex || before && !copied || s.last.Time.After(goesOn.last.Time) {
				continue
			}
			if copied || s.turns >= 3 && 2*s.turns > s.backups {
				return refusal(root, "OneSeries", "give the pattern a part (?P<group>...), narrow it, or pin that backup; if they are backups of one thing, set OneSeries",
					"%q and %q look like two series, and no backup like the first would be left", s.last.Name, goesOn.last.Name)
			}
			if s.last.spare(KeepOtherSeries); earliest == nil || s.last.Time.Before(earliest.Time) {
				earliest = s.last
			}
		}
		// Without a backup from before those, the next run would see a change of name.
		for i := len(group) - 1; i >= 0 && earliest != nil; i-- {
			if d := &group[i]; !d.Time.After(earliest.Time) && d.State == Complete && d.flaw() == earliest.flaw() && m.labelledForm(d, labels).words == goesOn.words {
				d.spare(KeepOtherSeries)
				break
			}
		}
	}
	return nil
}

// number is a short number in a name, and its place among the others.
type number struct {
	place int
	word  string
}

// labels finds the numbers that name a series, as in db-1 and db-2: those that come
// back after another within two days. Counters never do, and weekdays take longer.
func (m *matcher) labels(group []Decision) map[number]bool {
	const soon = 60 * time.Hour
	labels, seen := map[number]bool{}, map[number]time.Time{}
	var previous []number
	for d := range counting(group) {
		at, numbers := d.Time, m.numbers(d)
		if m.time < 0 && len(numbers) > 0 {
			if date, err := time.Parse("20060102", dateIn(d.Name)); err == nil {
				at = date // a copy has reset the write times
			}
		}
		for _, n := range numbers {
			if at.Sub(seen[n]).Abs() < soon && !slices.Contains(previous, n) {
				labels[n] = true
			}
			seen[n] = at
		}
		if previous = numbers; len(seen) > 1<<14 {
			clear(seen) // bounds the memory; a label soon shows again
		}
	}
	return labels
}

func (m *matcher) labelledForm(d *Decision, labels map[number]bool) form {
	f := m.form(d.Name)
	if len(labels) > 0 {
		for _, n := range m.numbers(d) {
			if labels[n] {
				f.words += n.word + " "
			}
		}
	}
	return f
}

// numbers leaves out the date, the time of day after it, and the backup's hour.
func (m *matcher) numbers(d *Decision) (all []number) {
	hour := d.Time.In(m.zone).Format("15")
	for word := range words(stamp.ReplaceAllString(m.replaceTime(d.Name, " 2000-01-01"), " ")) {
		if word != hour && shortNumber.MatchString(word) {
			all = append(all, number{len(all), word})
		}
	}
	return all
}

func (m *matcher) replaceTime(name, with string) string {
	if m.time >= 0 {
		if at := m.re.FindStringSubmatchIndex(name); at != nil && at[2*m.time] >= 0 {
			return name[:at[2*m.time]] + with + name[at[2*m.time+1]:]
		}
	}
	return name
}

func words(name string) iter.Seq[string] {
	return strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

var (
	// counter is a word that differs from one backup of a series to the next.
	counter = regexp.MustCompile(`^(?:\pL?\d[\dTZhms]*|C[SD]T|(?i:\d*[ap]m|(?:mon|tue|wed|thu|fri|sat|sun)(?:day)?|tuesday|wednesday|thursday|saturday|` +
		`jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|january|february|march|april|june|july|august|september|october|november|december))$`)
	// numbered is a word with a long number at its end. A short one, as in db2, is part of the word.
	numbered    = regexp.MustCompile(`^(\pL+)\d{3}[\dTZ]*$`)
	shortNumber = regexp.MustCompile(`^\pL*\d{1,3}$`)
	stamp       = regexp.MustCompile(`(?:20\d\d[-_./]?\d\d[-_./]?\d\d|\d\d[-_.]\d\d[-_.]20\d\d)(?:\D?\d\d+)*`)
	hashLike    = regexp.MustCompile(`\d\pL`)
	hexWord     = regexp.MustCompile(`^[0-9a-f]{6,}$`)
)

// form is what the names of one series share.
type form struct {
	// words leaves out the name's time and its numbers.
	words string
	// random says that one of them looks like a hash, and hex that one could be.
	random, hex bool
}

func (m *matcher) form(name string) (f form) {
	for word := range words(m.replaceTime(name, " ")) {
		if _, zone := zoneHours[word]; !zone && !counter.MatchString(word) {
			f.hex = f.hex || hexWord.MatchString(word)
			word = numbered.ReplaceAllString(word, "$1")
			f.words, f.random = f.words+word+" ", f.random || len(word) > 4 && hashLike.MatchString(word)
		}
	}
	return f
}

var dateInName = regexp.MustCompile(`(?:^|\D)(20\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?([0-3]\d)(?:\d{4}|\d{6})?(?:\D|$)`)

func dateIn(name string) string {
	if parts := dateInName.FindStringSubmatch(name); parts != nil {
		return parts[1] + parts[2] + parts[3]
	}
	return ""
}

// checkWriteTimes refuses to go by write times if that removes the backup with
// the latest date in its name: a copy or a touch has made an older one look new.
func (m *matcher) checkWriteTimes(root string, group []Decision, now time.Time) error {
	if m.ByWriteTime || m.re == nil || m.time >= 0 {
		return nil
	}
	var kept, removed struct{ date, name string }
	tomorrow := now.Add(timespec.Day).Format("20060102")
	for d := range counting(group) {
		date, latest := dateIn(d.Name), &kept
		if d.Remove {
			latest = &removed
		}
		if date >= latest.date && date <= tomorrow {
			latest.date, latest.name = date, d.Name
		}
	}
	if kept.name == "" || removed.date <= kept.date {
		return nil
	}
	return refusal(root, "ByWriteTime", "give the pattern a part (?P<time>...); if the write times are right, set ByWriteTime",
		"%q has the latest date in its name, but would be removed because %q was written after it", removed.name, kept.name)
}
