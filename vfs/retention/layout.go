package retention

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/verify"
)

// Time formats for names that hold a number.
const (
	UnixSeconds = "unix"
	UnixMillis  = "unixmilli"
	UnixNanos   = "unixnano"
)

// maxPattern bounds the work of compiling and matching, which a fleet does for each target.
const maxPattern = 1000

// maxNamedFiles bounds the patterns that each listed file is held against.
const maxNamedFiles = 1000

// anyFile is the LastFile of a layout that has no such file. As a pattern it would
// miss the files in subfolders, and take in those that Only leaves out.
const anyFile = "*"

// Layout says which files below a root make one backup, and when it was taken.
type Layout struct {
	// Pattern is a regular expression that a backup's whole name must match. The
	// part (?P<time>...) holds its time. If there is a part (?P<group>...), the
	// policy applies to each of its values separately. A part (?P<node>...) does
	// the same, and says that its values take backups of one thing, so that
	// [Policy.ExpireIdle] may let one go.
	Pattern string `json:"pattern"`
	// TimeFormat is a layout for [time.Parse], [UnixSeconds], [UnixMillis] or [UnixNanos].
	// A name whose time does not parse is no backup. With neither a format nor a
	// time part, a backup's time is when it was written.
	TimeFormat string `json:"timeFormat,omitempty"`
	// Location is the zone of times that name none. Nil means UTC. It also gives
	// the meaning of an abbreviation such as CST, which is otherwise refused.
	Location *time.Location `json:"-"`
	// Depth is how many path elements make a name: 2 for "node1/dump.gz". Zero
	// means one, so that no wildcard reaches into a folder unasked.
	Depth int `json:"depth,omitempty"`
	// Name is that of a new backup, with a * for its time. Without it none can be saved.
	Name string `json:"name,omitempty"`
	// Format promises that each backup is a snapshot of "etcd", "vault" or "consul", perhaps
	// compressed or encrypted. Anything else is then damaged. In a folder it is for the Required files.
	Format string `json:"format,omitempty"`
	// OneSeries says that each name in a group is a whole backup of the same thing.
	// Without it, a plan is refused if names differ in more than their time and a
	// compression's ending, or if the pattern has no named part at all.
	OneSeries bool `json:"oneSeries,omitempty"`
	// ByWriteTime confirms, for a pattern without a time part, that write times
	// count even where the dates in the names contradict them, or where the caller
	// may not check whether they are those of a copy or a restore.
	ByWriteTime bool `json:"byWriteTime,omitempty"`
	// OnDemand is a regular expression for a part of the names of backups that are
	// taken by hand. A group of those neither expires nor goes stale.
	OnDemand string `json:"onDemand,omitempty"`
	// ControlFolder is a folder that the backup tool keeps beside its backups. A
	// root that holds nothing else has no backups yet, which is no error.
	ControlFolder string `json:"controlFolder,omitempty"`
	// Companions are the files outside a single-file backup's name that belong to it.
	Companions []Companion `json:"companions,omitempty"`
	// AllowManaged is vfs.WithAllowManaged in a form that a stored plan keeps.
	AllowManaged bool `json:"allowManaged,omitempty"`
	// NameIgnored is how many ignored files are named in Ignored.Examples, if over ten.
	NameIgnored int `json:"-"`

	// Folder says that a backup is a folder, not a single file. The fields below
	// are for folders alone. They hold [path.Match] patterns for paths within one.
	Folder bool `json:"folder,omitempty"`
	// LastFile is the file that is written last, and so marks a backup as complete.
	// It must be given. Where there is none, "*" takes any of a backup's files for
	// it, and a backup then counts as complete while it is still being written.
	LastFile string `json:"lastFile,omitempty"`
	// Required are the other files that a complete backup has. If it is set and
	// names hold no time, a folder with neither LastFile nor one of these is ignored.
	Required []string `json:"required,omitempty"`
	// Only, if set, limits a backup to LastFile, Required and these files. Otherwise
	// everything in its folder belongs to it, and goes with it.
	Only []string `json:"only,omitempty"`
}

// Validate reports what is wrong with the layout. The error matches fs.ErrInvalid.
func (l Layout) Validate() error {
	_, err := l.compile()
	return err
}

// matcher is a checked layout.
type matcher struct {
	Layout
	re                *regexp.Regexp
	time, group, node int // indexes of the pattern's parts, or -1
	onDemand          *regexp.Regexp
	depth             int
	zone              *time.Location
	// reorderings are the time format with the parts of its date in other orders.
	reorderings []string
	// wholeSeconds says that a fraction is no part of a name's time.
	wholeSeconds bool
	wallClock    bool // names hold a time without a zone
	// words are the texts that most entries have.
	words []string
}

func (l Layout) compile() (*matcher, error) {
	if l.Pattern == "" {
		return nil, errs.Invalid("the layout has no name pattern")
	}
	if len(l.Pattern)+len(l.OnDemand) > maxPattern {
		return nil, errs.Invalid("the name pattern has %d bytes, and the most is %d", len(l.Pattern)+len(l.OnDemand), maxPattern)
	}
	re, err := compileWhole(l.Pattern)
	if err != nil {
		return nil, errs.Invalid("the name pattern %q is not a regular expression that can be used: %w", l.Pattern, err)
	}
	m := &matcher{Layout: l, re: re, time: re.SubexpIndex("time"), group: re.SubexpIndex("group"), node: re.SubexpIndex("node")}
	for i, part := range re.SubexpNames() {
		if part != "" && !slices.Contains([]int{m.time, m.group, m.node}, i) {
			return nil, errs.Invalid(`the name pattern may have one part each named "time", "group" and "node", but has a further one named %q`, part)
		}
	}
	if l.OnDemand != "" {
		if m.onDemand, err = regexp.Compile(l.OnDemand); err != nil {
			return nil, errs.Invalid("the layout's OnDemand, %q, is not a regular expression: %w", l.OnDemand, err)
		}
	}
	switch {
	case m.time < 0 && l.TimeFormat != "":
		return nil, errs.Invalid("there is a time format, but the name pattern has no part (?P<time>...)")
	case m.time >= 0 && l.TimeFormat == "":
		return nil, errs.Invalid("the name pattern has a time part, but there is no time format")
	case !usableFormat(l.TimeFormat):
		return nil, errs.Invalid("the time format %q does not fix a time: give %q, %q, %q, or Go's reference time from the year down, as in 2006-01-02T15:04:05",
			l.TimeFormat, UnixSeconds, UnixMillis, UnixNanos)
	case !slices.Contains([]string{"", verify.Etcd, verify.Vault, verify.Consul}, l.Format):
		return nil, errs.Invalid("a layout can promise the format %s, %s or %s, and not %q", verify.Etcd, verify.Vault, verify.Consul, l.Format)
	case l.Depth < 0:
		return nil, errs.Invalid("the layout's depth, %d, is negative", l.Depth)
	}
	m.depth = max(l.Depth, 1)
	m.zone = cmp.Or(l.Location, time.UTC)
	m.reorderings = reorderings(l.TimeFormat)
	m.wholeSeconds = !l.OneSeries && !fraction.MatchString(l.TimeFormat)
	m.words = slices.Concat([]string{"", driver.NullVersion, "STANDARD", l.LastFile}, l.Required)
	m.wallClock = m.time >= 0 && !m.unix() && !m.hasOffset() && !strings.Contains(l.TimeFormat, "MST")
	return m, cmp.Or(l.checkFiles(), l.checkCompanions())
}

// compileWhole compiles a pattern that must match all of a name.
func compileWhole(pattern string) (*regexp.Regexp, error) {
	// Alone first: a stray bracket could otherwise escape the anchors.
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if n := expandedSize(parsed); n > maxPattern {
		return nil, fmt.Errorf("with its repetitions written out it has %d parts, and the most is %d", n, maxPattern)
	}
	return regexp.Compile(`^(?:` + pattern + `)$`)
}

func expandedSize(re *syntax.Regexp) int {
	size := 0
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	return max(size, 1) * max(re.Min, re.Max, 1)
}

var fraction = regexp.MustCompile(`5[.,][09]`)

// grouped reports whether the pattern has a part that tells series apart.
func (m *matcher) grouped() bool { return m.group >= 0 || m.node >= 0 }

// perSecond has the units of the formats that are numbers.
var perSecond = map[string]uint64{UnixSeconds: 1, UnixMillis: 1e3, UnixNanos: 1e9}

func (m *matcher) unix() bool { return perSecond[m.TimeFormat] > 0 }

// onlyDates reports whether names hold a date without a time of day.
func (l Layout) onlyDates() bool {
	midnight := time.Date(2031, 11, 23, 0, 0, 0, 0, time.UTC)
	isDate := l.TimeFormat != "" && perSecond[l.TimeFormat] == 0
	return isDate && midnight.Format(l.TimeFormat) == midnight.Add(17*time.Hour).Format(l.TimeFormat)
}

func (m *matcher) hasOffset() bool {
	return strings.Contains(m.TimeFormat, "Z07") || strings.Contains(m.TimeFormat, "-07")
}

func (l Layout) checkFiles() error {
	switch {
	case !l.Folder && (l.LastFile != "" || len(l.Required)+len(l.Only) > 0):
		return errs.Invalid("the layout names files within a backup, but its backups are not folders")
	case !l.Folder:
		return nil
	case l.LastFile == "":
		return errs.Invalid(`a layout of folders must name the file that is written last, or "*" if any file makes a backup complete`)
	}
	if n := len(l.Required) + len(l.Only); n > maxNamedFiles {
		return errs.Invalid("the layout names %d files within a backup, and the most is %d", n, maxNamedFiles)
	}
	for _, glob := range slices.Concat([]string{l.LastFile}, l.Required, l.Only) {
		if _, err := path.Match(glob, ""); err != nil || glob == "" || glob[0] == '/' || glob[len(glob)-1] == '/' {
			return errs.Invalid("%q is not a pattern for a file within a backup", glob)
		}
	}
	return nil
}

// usableFormat refuses formats that would put backups in the wrong order: one
// without a year, with a gap, or with a 12-hour clock and no PM.
func usableFormat(format string) bool {
	if format == "" || perSecond[format] > 0 {
		return true
	}
	want := [...]int{2031, 11, 23, 17, 48, 39}
	date := func(f [6]int) time.Time {
		return time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], f[5], 0, time.UTC)
	}
	got, err := time.Parse(format, date(want).Format(format))
	cut := [...]int{0, 1, 1, 0, 0, 0}
	for i := range want {
		cut[i] = want[i]
		if err == nil && got.Equal(date(cut)) {
			return true
		}
	}
	return false
}

func isPlaceholder(rel string) bool { return rel == "" || strings.HasSuffix(rel, "/") }

// split divides a path below the root into a backup's name and the path within it.
func (m *matcher) split(rel string) (name, file string, ok bool) {
	end := -1
	for range m.depth {
		i := strings.IndexByte(rel[end+1:], '/')
		if i < 0 {
			return rel, "", !m.Folder && !isPlaceholder(rel) && strings.Count(rel, "/") == m.depth-1
		}
		end += i + 1
	}
	return rel[:end], rel[end+1:], m.Folder
}

// parse reads a backup's name. The time is zero if the layout takes write times.
func (m *matcher) parse(name string) (taken time.Time, group string, ok bool) {
	at := m.re.FindStringSubmatchIndex(name)
	if at == nil || name == "" || name == "." {
		return taken, "", false
	}
	group = m.groupIn(name, at)
	if m.time < 0 {
		return taken, group, true
	}
	taken, ok = m.parseTime(part(name, at, m.time))
	return taken, group, ok
}

// part returns the text of one of the pattern's parts. at is the name's match.
func part(name string, at []int, index int) string {
	if index < 0 || at[2*index] < 0 {
		return ""
	}
	return name[at[2*index]:at[2*index+1]]
}

// groupIn names a backup's series. With both parts, that is the two and the
// character that follows the first, as in "cluster/node".
func (m *matcher) groupIn(name string, at []int) string {
	first := min(m.group, m.node)
	second := max(m.group, m.node)
	a, b := part(name, at, first), part(name, at, second)
	if a == "" || b == "" {
		return a + b
	}
	end := at[2*first+1]
	_, size := utf8.DecodeRuneInString(name[end:])
	return a + name[end:end+size] + b
}

// zoneHours has the abbreviations that need no Location. CST, IST and others
// stand for several zones.
var zoneHours = map[string]time.Duration{
	"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8,
}

// inUTC converts a name's time. Package time reads an abbreviation that the
// location does not have as UTC, so that is corrected here, or returned as unknown.
func (m *matcher) inUTC(t time.Time) (_ time.Time, unknown string) {
	if m.time < 0 || m.unix() || m.hasOffset() || t.Location() == m.zone {
		return t.UTC(), ""
	}
	zone, _ := t.Zone()
	if hours, ok := zoneHours[zone]; ok {
		return t.UTC().Add(-hours * time.Hour), ""
	}
	if hours, err := strconv.Atoi(zone); err == nil && len(zone) == len("+03") {
		return t.UTC().Add(-time.Duration(hours) * time.Hour), ""
	}
	return t.UTC(), zone
}

func (m *matcher) parseTime(text string) (time.Time, bool) {
	if !m.unix() {
		t, err := time.ParseInLocation(m.TimeFormat, text, m.zone)
		if m.wholeSeconds {
			t = t.Truncate(time.Second) // package time reads the parts "….001" and "….002" as fractions
		}
		return t, err == nil && t.UTC().Year() > 1 && t.UTC().Year() <= 9999
	}
	n, err := strconv.ParseUint(text, 10, 63)
	unit := perSecond[m.TimeFormat]
	t := time.Unix(int64(min(n/unit, 1<<48)), int64(n%unit*(1e9/unit)))
	// A counter, or a time in another unit, would pass for a very old backup.
	return t, err == nil && t.UTC().Year() >= 1980 && t.UTC().Year() <= 9999
}

// role is a file's part in a backup. A companion is data.
type role uint8

const (
	roleData role = iota
	roleLast
	rolePlaceholder
	roleForeign
)

// order is the order in which a backup's files are deleted. A folder's last-written
// file outlasts its data, so that the next run finds the rest. A companion outlasts
// its backup, which must not stay without it.
func (m *matcher) order() []role {
	if m.Folder {
		return []role{roleData, roleLast, rolePlaceholder}
	}
	return []role{roleLast, roleData}
}

func (m *matcher) role(file string) role {
	placeholder := m.Folder && isPlaceholder(file)
	is := func(glob string) bool { return matches(glob, file) }
	switch {
	case placeholder && (file == "" || len(m.Only) == 0):
		return rolePlaceholder
	case placeholder:
		return roleForeign
	case !m.Folder || (m.LastFile != anyFile && is(m.LastFile)):
		return roleLast
	case len(m.Only) > 0 && !m.required(file) && !slices.ContainsFunc(m.Only, is):
		return roleForeign
	case m.LastFile == anyFile:
		return roleLast
	}
	return roleData
}

func (m *matcher) required(file string) bool {
	return slices.ContainsFunc(m.Required, func(glob string) bool { return matches(glob, file) })
}

func matches(glob, file string) bool {
	ok, _ := path.Match(glob, file) // checkFiles has refused bad patterns
	return ok
}
