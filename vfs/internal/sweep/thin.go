package sweep

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/history"
)

const (
	// thinWindow is how many versions are put in order, on a store that lists oldest first.
	thinWindow = 100_000
	// maxWaiting bounds the entries that wait behind a version whose fate is open. It then stays.
	maxWaiting = 10_000
	// clockSlack allows for a clock in whole seconds, and for writes during the listing.
	clockSlack = 15 * time.Minute
	// A history copy stores a file's next version within copyPause, and the time
	// that it takes at copyRate bytes a second.
	copyPause = time.Minute
	copyRate  = 1 << 20
)

// Thin is a Prune that also spares the versions which the rules for backups keep.
type Thin struct {
	Prune
	Rules []keep.Rule
	Zone  *time.Location
	// AllowShrink turns the rule for sizes off, but for empty versions.
	AllowShrink bool
}

func (t Thin) refuses(c *history.Chunk) error {
	if err := t.Prune.refuses(c); err != nil {
		return err
	}
	if c.First && c.Last && len(c.Entries) == 1 {
		return nil // it stays whatever its time and size
	}
	return cmp.Or(c.Doubt(history.OrderSure), c.DoubtDates(), c.DoubtSizes())
}

func (t Thin) countsAges() bool { return true }
func (t Thin) window() int      { return max(t.Prune.window(), thinWindow) }

// thinning is the state of one file. A rule that keeps a period's oldest version
// has to see the next one first, so entries may be passed on a plan later.
type thinning struct {
	now         time.Time
	oldestFirst bool
	// undated is set if the rules go by the calendar, and the times may be those of copying.
	undated copies.Undated

	rules    []keep.Rule
	zone     *time.Location
	walks    []*keep.Walk
	scale    keep.Scale
	large    keep.LastLarge
	anyStays bool
	// unsized is set once a version of unknown size stays.
	unsized bool

	verdicts verdicts
	// provenStays is set once a version that has passed its check stays.
	provenStays bool
	// noneGood says that damage was found, and nothing better.
	noneGood bool
	// needed has the IDs of the versions that stay because their period's has not passed its check.
	needed map[string]bool
	// standing has, by rule, the version that stays for the period which may go on in the next window.
	standing map[int]standing

	held    []entry
	passed  int          // the entries before held
	newer   driver.Entry // the version before
	last    time.Time    // its time, as the rules saw it
	refusal error
}

func (t Thin) begin(now time.Time, s Sweep) *thinning {
	f := &thinning{
		now: now, oldestFirst: s.Lister.OldestFirst, rules: t.Rules, zone: t.Zone,
		scale: keep.Scale{AllowShrink: t.AllowShrink}, large: keep.LastLarge{AllowShrink: t.AllowShrink},
		unsized: t.AllowShrink, verdicts: verdicts{}, needed: map[string]bool{}, standing: map[int]standing{},
	}
	if slices.ContainsFunc(t.Rules, keep.Rule.ByCalendar) {
		f.undated = s.Copies.Undated()
	}
	for rule, r := range t.Rules {
		f.walks = append(f.walks, r.Walk(now, t.Zone, func(position int) {
			f.spare(position)
			if position >= f.passed && r.ByCalendar() && !r.Oldest {
				f.standing[rule] = standing{position, f.held[position-f.passed].Entry}
			}
		}))
	}
	return f
}

func (f *thinning) spare(position int) {
	if position >= f.passed {
		f.held[position-f.passed].goes = false
	}
}

// amend takes Prune's plan for the next chunk, and returns the part that is final.
func (f *thinning) amend(p plan) plan {
	switch {
	case p.refusal != nil:
		f.refusal = p.refusal
	case f.oldestFirst && f.passed > 0 && len(p.entries) > 0:
		f.refusal = errs.Hint(errs.New(errs.ErrConflict, "the store lists oldest first, so only the newest %d versions were thinned", thinWindow), "run it again")
	}
	from := len(f.held)
	f.held = append(f.held, p.entries...)
	for i := from; i < len(f.held) && f.refusal == nil; i++ {
		if f.held[i].IsData() {
			f.judge(i)
		}
	}
	if f.refusal != nil || f.noneGood {
		for i := range f.held {
			f.held[i].goes = false
		}
	}
	final := f.settle(p.last)
	for i := range f.held[:final] {
		f.keepLastLarge(&f.held[i])
	}
	p.entries = f.held[:final:final]
	p.refusal = f.refusal
	f.held = slices.Clone(f.held[final:])
	f.passed += final
	return p
}

// settle returns how many of the held entries have a fate that no older one can change.
func (f *thinning) settle(last bool) (final int) {
	final = len(f.held)
	for _, w := range f.walks {
		position, waits := w.Waiting()
		switch at := position - f.passed; {
		case !waits:
		case last || len(f.held)-at > maxWaiting:
			w.Settle()
		case f.refusal == nil:
			final = min(final, at)
		}
	}
	return final
}

// judge shows a version to the rules.
func (f *thinning) judge(i int) {
	e := &f.held[i]
	if f.future(e) {
		e.goes = false // a wrong date fills no place
		return
	}
	if f.last.IsZero() {
		e.goes = false // whatever the rules say, the newest stays
	} else if f.mayBeCopied(e.Entry) {
		f.refusal = errs.Hint(errs.New(nil, "the versions' times may be those of a history copy, which would put them all into one period: %w", f.undated.Denial),
			"grant the right to list .versofs-copy/ in the folders above and to read versions, or use rules without periods")
	}
	// Writes that raced may be dated slightly out of order, which must not begin a period twice.
	if f.last.IsZero() || e.ModTime.Before(f.last) {
		f.last = e.ModTime
	}
	f.newer = e.Entry
	position := f.passed + i
	item := keep.Item{Index: position, Time: f.last, Place: int64(position), Weight: f.scale.Weigh(f.last, f.size(e))}
	for _, w := range f.walks {
		w.Next(item)
	}
}

func (f *thinning) future(e *entry) bool { return e.ModTime.After(f.now.Add(clockSlack)) }

// mayBeCopied reports whether a version and the one after it may have been stored by one run of a history copy.
func (f *thinning) mayBeCopied(e driver.Entry) bool {
	copying := copyPause + time.Duration(f.newer.Size/copyRate)*time.Second
	soonAfter := f.newer.ModTime.Sub(e.ModTime) < copying
	return f.undated.IsCopy || (f.undated.Denial != nil && soonAfter)
}

// keepLastLarge takes the versions whose fate the rules have settled, newest first.
func (f *thinning) keepLastLarge(e *entry) {
	if !e.IsData() || f.future(e) {
		return
	}
	if e.Unreadable && e.Size == 0 && !f.unsized {
		// It may be the last large one.
		e.goes = false
		f.unsized = true
	}
	if f.large.Needs(f.size(e)) {
		e.goes = false
		e.lastLarge = f.anyStays
	}
	if f.needed[e.VersionID] {
		e.goes = false
	}
	if f.verdicts.isProven(e.VersionID) && !f.provenStays {
		e.goes = false
		f.provenStays = true
	}
	if !e.goes {
		f.large.Stays(f.size(e))
		f.anyStays = f.anyStays || !f.verdicts.isDamaged(e.VersionID)
	}
}
