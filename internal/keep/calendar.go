package keep

import "time"

// maxAhead is more periods than any rule will see, and few enough to count with.
const maxAhead = 1_000_000

// Ahead returns the start of the nth period after t's, in t's zone. The rule must be ByCalendar.
func (r Rule) Ahead(t time.Time, n int) time.Time {
	n = min(n, maxAhead)
	year, month, day := t.Date()
	switch r.Name {
	case "hourly":
		return time.Unix(hourOf(t), 0).Add(time.Duration(n) * time.Hour)
	case "daily":
		day += n
	case "weekly":
		sinceMonday := (int(t.Weekday()) + 6) % 7
		day += 7*n - sinceMonday
	case "monthly":
		month += time.Month(n)
		day = 1
	default:
		year += n
		month = time.January
		day = 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location())
}
