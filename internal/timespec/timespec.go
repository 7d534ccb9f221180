// Package timespec reads durations and times as people type them in flags and
// environment variables.
package timespec

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

// A day and a year have a fixed length here, whatever the calendar says.
const (
	Day  = 24 * time.Hour
	Year = 365 * Day
)

var term = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h|d|y)`)

// ParseDuration reads Go's durations, with the further units d and y, as in
// "90d" or "1d12h". It refuses negative ones. It also refuses "6m" and "1y6m",
// which are months to restic and minutes to Go. Minutes follow hours, as in
// "1h30m", or have seconds after them, as in "30m0s".
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	rest := strings.TrimPrefix(text, "+")
	switch {
	case rest == "0":
		return 0, nil
	case strings.HasPrefix(text, "-"):
		return 0, fmt.Errorf("the duration %q is negative", text)
	}
	var sum time.Duration
	var previous string
	for {
		m := term.FindStringSubmatch(rest)
		if m == nil {
			return 0, fmt.Errorf("%q is not a duration: give a number and a unit (s, m, h, d or y), as in 90d, 1d12h or 30m0s", text)
		}
		rest = rest[len(m[0]):]
		if m[2] == "m" && previous != "h" && !startsWithSeconds(rest) {
			return 0, fmt.Errorf("the m in %q could be minutes or months; write months as days, such as 180d, or minutes as in %sm0s", text, m[1])
		}
		previous = m[2]
		unit := m[2]
		scale := time.Duration(1)
		switch unit {
		case "d":
			unit = "h"
			scale = Day / time.Hour
		case "y":
			unit = "h"
			scale = Year / time.Hour
		}
		// The term is well formed, so only its size can fail.
		d, err := time.ParseDuration(m[1] + unit)
		if err != nil || d > (math.MaxInt64-sum)/scale {
			return 0, fmt.Errorf("the duration %q is too long: the most is 292y", text)
		}
		sum += d * scale
		if rest == "" {
			return sum, nil
		}
	}
}

// startsWithSeconds reports whether the first term is in seconds, or in a part of one.
func startsWithSeconds(text string) bool {
	m := term.FindStringSubmatch(text)
	return m != nil && strings.HasSuffix(m[2], "s")
}

// FormatDuration writes d exactly and without needless units, as in "1y30d",
// "1h30s" or "5m0s". ParseDuration reads the result, unless d is negative.
func FormatDuration(d time.Duration) string {
	var b strings.Builder
	rest := uint64(d)
	if d < 0 {
		b.WriteByte('-')
		rest = -rest
	}
	for _, u := range []struct {
		size time.Duration
		name string
	}{{Year, "y"}, {Day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if n := rest / uint64(u.size); n > 0 {
			fmt.Fprintf(&b, "%d%s", n, u.name)
			rest %= uint64(u.size)
		}
	}
	bareMinutes := strings.HasSuffix(b.String(), "m") && !strings.Contains(b.String(), "h")
	if rest > 0 || d == 0 || bareMinutes {
		b.WriteString(time.Duration(rest).String())
	}
	return b.String()
}

// ParseTime reads an RFC 3339 time; a date, which means its start; a date and
// time without a zone; or an age such as "2h", counted back from now. Text
// without a zone is read in loc, or in UTC if loc is nil.
func ParseTime(text string, now time.Time, loc *time.Location) (time.Time, error) {
	text = strings.TrimSpace(text)
	if loc == nil {
		loc = time.UTC
	}
	const dateLen = len(time.DateOnly)
	if len(text) < dateLen || text[4] != '-' {
		if strings.HasPrefix(text, "-") {
			return time.Time{}, fmt.Errorf("the age %q is negative: an age already counts back from now", text)
		}
		if !term.MatchString(strings.TrimPrefix(text, "+")) {
			return time.Time{}, notATime(text)
		}
		age, err := ParseDuration(text)
		if err != nil {
			return time.Time{}, err
		}
		return now.Add(-age), nil
	}
	stamp := strings.ToUpper(text)
	if len(stamp) > dateLen && stamp[dateLen] == ' ' {
		stamp = stamp[:dateLen] + "T" + stamp[dateLen+1:]
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, stamp, loc); err == nil {
			return t, nil
		}
	}
	return time.Time{}, notATime(text)
}

func notATime(text string) error {
	return fmt.Errorf(`%q is not a time: give one like 2026-03-04T05:06:07Z, "2026-03-04 05:06" or 2026-03-04, or an age like 2h`, text)
}
