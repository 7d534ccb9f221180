package retention

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/versofs/versofs/internal/errs"
)

// directive matches one of strftime's, or a doubled %.
var directive = regexp.MustCompile(`%[-:]?[EO]?.`)

// NameLayout returns the layout of single files whose names are written as for date(1):
// "snap-%Y%m%dT%H%M%SZ.db", "%Y/%m/%d/db.sql.gz" or "dump-%s". One * before or after the
// time stands for what tells several series apart, as in "*-%F.sql.gz".
func NameLayout(name string) (Layout, error) {
	var times [][]int
	for _, at := range directive.FindAllStringIndex(name, -1) {
		if name[at[0]:at[1]] != "%%" {
			times = append(times, at)
		}
	}
	if len(times) == 0 {
		return Layout{}, errs.Invalid("the name %q holds no time; write one as in snap-%%Y%%m%%dT%%H%%M%%SZ.db", name)
	}
	start, end := times[0][0], times[len(times)-1][1]
	before, after := strings.ReplaceAll(name[:start], "%%", "%"), strings.ReplaceAll(name[end:], "%%", "%")
	if strings.Count(name, "*") > 1 || strings.Contains(name[start:end], "*") {
		return Layout{}, errs.Invalid("the name %q may have one *, before or after its time", name)
	}
	format, err := timeFormat(name[start:end])
	if err != nil {
		return Layout{}, errs.Invalid("the time in the name %q cannot be used: %w", name, err)
	}
	literal := func(text string) string { return strings.Replace(regexp.QuoteMeta(text), `\*`, `(?P<group>[^/]+?)`, 1) }
	l := Layout{Pattern: literal(before) + `(?P<time>` + shapeOf(format) + `)` + literal(after), TimeFormat: format}
	if slashes := strings.Count(before+format+after, "/"); slashes > 0 {
		l.Depth = slashes + 1
	}
	if !strings.Contains(name, "*") {
		l.Name = before + "*" + after
	}
	return l, l.Validate()
}

func timeFormat(text string) (string, error) {
	switch text {
	case "%s":
		return UnixSeconds, nil
	case "%Q":
		return UnixMillis, nil
	case "%s%N":
		return UnixNanos, nil
	}
	format, err := strftime.Layout(text)
	if err == nil && !usableFormat(format) {
		err = errs.Invalid("it needs the year and each smaller part down to its last, with %%H for the hour, as in %%Y-%%m-%%d or %%Y%%m%%dT%%H%%M%%S")
	}
	return format, err
}

var shapes = regexp.MustCompile(`[+-]07:?00$|MST|January|Jan|Monday|Mon|PM|pm|_2006|_2|\d+|(?s:.)`)

// shapeOf returns a pattern for the times that a format writes.
func shapeOf(format string) string {
	if perSecond[format] > 0 {
		return `\d+`
	}
	return shapes.ReplaceAllStringFunc(format, func(part string) string {
		_, notNumber := strconv.ParseUint(part, 10, 64)
		switch {
		case len(part) > 1 && strings.ContainsAny(part[:1], "+-"):
			return `[+-][\d:]+`
		case notNumber == nil:
			return `\d+`
		case part == "_2006":
			return `_\d+`
		case part == "_2":
			return ` ?\d+`
		case len(part) > 1 && part[0] < 0x80:
			return `[A-Za-z]+`
		}
		return regexp.QuoteMeta(part)
	})
}

// NameAt returns the name of a backup that is taken at a time. It fails if the layout does
// not yield a whole one.
func (l Layout) NameAt(t time.Time) (string, error) {
	m, err := l.compile()
	if err != nil {
		return "", err
	}
	if l.Name == "" || m.time < 0 {
		return "", errs.Invalid("the layout does not say what a new backup is called")
	}
	stamp := t.In(m.zone).Format(l.TimeFormat)
	if unit := int64(perSecond[l.TimeFormat]); unit > 0 {
		stamp = strconv.FormatInt(t.UnixNano()/(1e9/unit), 10)
	}
	name := strings.Replace(l.Name, "*", stamp, 1)
	if _, _, ok := m.parse(name); !ok || strings.Count(name, "/") != m.depth-1 {
		return "", errs.Invalid("the layout would not take its own name %q for a backup", name)
	}
	return name, nil
}
