package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/report"
)

// maxLooks bounds how often one file is planned anew without getting further.
const maxLooks = 8

// errLookAgain means that somebody else may have changed the target's file.
var errLookAgain = errs.New(errs.ErrConflict, "the target's file keeps changing")

// replay brings one file's history in the target up to that in the source. It
// needs no state of its own: the target's newest version says how far it has come.
type replay struct {
	*run
	name, key string
	source    source
	steps     []*step
	// hiding says that the source has nothing left, so that the one step is a delete.
	hiding bool

	// target is the file's history there, as it was listed in the claim's term.
	target []driver.Entry
	term   int
	// marks has what has been read or written of the target's versions, by their IDs.
	marks map[string]marked
	// suspect says that others have written to the file during this run.
	suspect bool

	at position
	// head is the target's current version, with an empty Key if there is none.
	head driver.Entry
	// absent says that the target has nothing under the name, and
	// began that this run may have written to it.
	absent, began bool
	// covered says that the right entry is current, above a late one that has to stay.
	covered bool
	sent    sent
}

// tasks is what a file needs.
type tasks struct {
	// late are the versions that runs wrote after their turn had ended, oldest first.
	late  []driver.Entry
	steps []*step
	// deletions, unless nil, are to be recorded before the steps.
	deletions origin.Deletions
}

func (t tasks) none() bool { return len(t.late)+len(t.steps) == 0 }

// syncHistory replays each file of the source, oldest entry first and files side by side.
func (r *run) syncHistory(ctx context.Context) error {
	never := func(context.Context, file) (bool, error) { return false, nil }
	err := r.eachSource(ctx, never, r.replayFile)
	if err == nil {
		err = r.checkRest(ctx)
	}
	if r.Src.Copies.Unfinished() != "" {
		r.midway.Store(true) // what is half way in the source is so in the target
	}
	unfinished, endErr := r.claim.end(ctx, err == nil && !r.midway.Load(), !r.refused.Load())
	r.report.Unfinished = unfinished
	return cmp.Or(err, r.Blame(r.Dst, endErr))
}

func (r *run) newReplay(f file) *replay {
	url, _, _ := strings.Cut(r.Src.Store.URL(r.Src.Prefix+f.name), "?")
	return &replay{
		run: r, name: f.name, key: r.Dst.Prefix + f.name, target: f.dst, marks: map[string]marked{},
		source: source{url: origin.Digest(url), server: origin.Digest(r.Src.Store.Place().Service)},
		steps:  r.stepsOf(f.src),
	}
}

func (r *run) stepsOf(entries []driver.Entry) []*step {
	now, _ := r.Src.Lister.Now() // it dates only a delete that the store does not
	return stepsOf(entries, r.Src.Store.Markers, now)
}

func (r *run) replayFile(ctx context.Context, f file) error {
	p := r.newReplay(f)
	if len(p.steps) == 0 {
		return r.refuseFile(ctx, f, errs.New(errors.ErrUnsupported, "it has only snapshots, which are not copied"))
	}
	err := p.catchUp(ctx)
	if p.isMidway(err) {
		r.midway.Store(true)
	}
	if err == nil {
		err = p.carryLateLocks(ctx, p.target)
	}
	if slices.ContainsFunc(f.src, func(e driver.Entry) bool { return e.Snapshot }) {
		r.dropped([]string{"snapshots"})
	}
	r.EndFile(p.steps[0].Key)
	return p.record(ctx, err)
}

// isMidway reports whether this run may have left an older entry as the file's current one.
func (p *replay) isMidway(failure error) bool {
	if !p.began || p.absent || p.covered {
		return false
	}
	last := p.steps[len(p.steps)-1].outcome
	if errors.Is(failure, errOwnHistory) {
		othersWriteIsCurrent := p.at.mark.ID == ""
		return !othersWriteIsCurrent && last != report.Copied
	}
	return failure != nil || last == report.Failed
}

// catchUp plans and writes, until the file needs nothing more.
func (p *replay) catchUp(ctx context.Context) error {
	for looks := 0; ; looks++ {
		done := p.stepsDone()
		err := p.advance(ctx)
		if p.stepsDone() > done {
			looks = 0
		}
		if !errors.Is(err, errLookAgain) || looks == maxLooks {
			return err
		}
		if err := p.lookAgain(ctx); err != nil {
			return err
		}
	}
}

func (p *replay) stepsDone() (n int) {
	for _, s := range p.steps {
		if s.outcome == report.Copied {
			n++
		}
	}
	return n
}

// advance does what the listings call for. It fails with errLookAgain if they are out of date.
func (p *replay) advance(ctx context.Context) error {
	todo, err := p.plan(ctx)
	if errors.Is(err, errs.ErrConflict) && !errors.Is(err, errOwnHistory) && !p.hiding {
		// The target was listed later than the source, and another run may have come between.
		if err = p.listSource(ctx); err == nil {
			todo, err = p.plan(ctx)
		}
	}
	if err != nil {
		return err
	}
	if todo.none() {
		return p.completeRecord(ctx)
	}
	if len(todo.late) > 0 && !p.DryRun {
		return p.repair(ctx, todo.late)
	}
	p.count(&p.report.Repaired, len(todo.late))
	if refused, err := p.refuseLosses(ctx, todo.steps); refused || err != nil {
		return err
	}
	if p.DryRun {
		return p.rehearse(ctx, todo.steps)
	}
	if err := p.checkTurn(ctx); err != nil {
		return err
	}
	return p.write(ctx, todo)
}

// checkTurn returns once this run may write. It fails with errLookAgain if another
// run may have written since the file was listed.
func (p *replay) checkTurn(ctx context.Context) error {
	term, err := p.claim.hold(ctx)
	switch {
	case err != nil:
		return stop{p.Blame(p.Dst, err)}
	case term != p.term:
		return errLookAgain
	}
	return nil
}

// stop is a failure that ends the whole run.
type stop struct{ error }

// lookAgain lists the file anew. After another run it lists the source's too,
// because that run may have copied what this one has not seen.
func (p *replay) lookAgain(ctx context.Context) error {
	term, err := p.claim.hold(ctx)
	if err != nil {
		return stop{p.Blame(p.Dst, err)}
	}
	anotherRan := term != p.term
	p.term = term
	if err := p.listTarget(ctx); err != nil {
		return err
	}
	if err := p.takeBack(ctx); err != nil {
		return err
	}
	if !anotherRan || p.hiding {
		return nil
	}
	return p.listSource(ctx)
}

func list(ctx context.Context, s *pair.Side, key string) (entries []driver.Entry, err error) {
	_, err = s.Histories.File(ctx, key, 0, 0, func(c *history.Chunk) error {
		entries = append(entries, c.Entries...)
		return c.Doubt(history.OrderDisputed)
	})
	return entries, err
}

func (p *replay) listTarget(ctx context.Context) error {
	entries, err := list(ctx, p.Dst, p.key)
	if err != nil {
		return p.Blame(p.Dst, err)
	}
	known := map[string]bool{}
	for _, e := range p.target {
		known[e.VersionID] = true
	}
	isOthers := func(e driver.Entry) bool { return e.IsData() && !known[e.VersionID] && !p.marks[e.VersionID].ours }
	if p.began && slices.ContainsFunc(entries, isOthers) {
		p.suspect = true
	}
	p.target = entries
	return nil
}

// listSource replaces the steps, and keeps what has become of them.
func (p *replay) listSource(ctx context.Context) error {
	entries, err := list(ctx, p.Src, p.Src.Prefix+p.name)
	if err != nil {
		return err
	}
	steps := p.stepsOf(entries)
	if len(steps) == 0 {
		return errRemoved
	}
	earlier := map[stepID]*step{}
	for _, s := range p.steps {
		earlier[s.id()] = s
	}
	for i, s := range steps {
		steps[i] = cmp.Or(earlier[s.id()], s)
	}
	p.steps = steps
	return nil
}

// plan works out what the target's file needs. One that needs nothing costs one request.
func (p *replay) plan(ctx context.Context) (todo tasks, err error) {
	for _, s := range p.steps {
		if s.outcome == report.HeldBack {
			s.outcome = "" // an earlier plan's, which another run may have carried out
		}
	}
	if p.hiding {
		return p.planHiding(ctx)
	}
	if err := p.locate(ctx); err != nil {
		return todo, err
	}
	rest, conflict := p.at.after(p.steps, p.source)
	isLevel := conflict == nil && p.at.again == nil && p.at.level(rest, p.Dst.Store.Markers)
	if todo.late, err = p.findLate(ctx, !isLevel); err != nil {
		return todo, err
	}
	if len(todo.late) > 0 {
		return p.planBesideLate(ctx, todo.late)
	}
	if conflict != nil {
		return todo, conflict
	}
	if err := p.account(ctx, p.steps[:len(p.steps)-len(rest)]); err != nil || isLevel {
		return todo, err
	}
	return p.planSteps(ctx, rest)
}

// planBesideLate gives a dry run the steps that would follow the repair.
func (p *replay) planBesideLate(ctx context.Context, late []driver.Entry) (todo tasks, err error) {
	if p.DryRun {
		p.target = slices.DeleteFunc(slices.Clone(p.target), func(e driver.Entry) bool { return slices.Contains(late, e) })
		todo, err = p.plan(ctx)
	}
	todo.late = late
	return todo, err
}

// planSteps takes the steps after the target's newest version.
func (p *replay) planSteps(ctx context.Context, rest []*step) (todo tasks, err error) {
	deleting := slices.ContainsFunc(rest, isDelete)
	recorded, err := p.recorded(ctx, deleting)
	if err != nil {
		return todo, err
	}
	steps, passed, deletions, err := p.at.pending(rest, recorded)
	if err != nil {
		return todo, err
	}
	// This run has not gone past those versions, so the delete above them is none of the recorded ones.
	if p.began && slices.ContainsFunc(passed, func(s *step) bool { return s.refusal == nil }) {
		return todo, errConflict("it was deleted there while it was copied")
	}
	p.leftOut(passed)
	todo.steps = steps
	if deleting || len(deletions) != len(recorded) {
		todo.deletions = deletions
	}
	stored := len(versionsOf(p.target))
	if p.at.again != nil {
		todo.steps = slices.Concat([]*step{p.at.again}, steps)
		stored--
	}
	return todo, p.checkRoom(ctx, stored, todo.steps)
}

// checkRoom refuses a history of which the target would drop a part.
func (p *replay) checkRoom(ctx context.Context, stored int, todo []*step) error {
	writes := len(writesOf(todo))
	if writes == 0 {
		return nil
	}
	limit, err := p.Dst.Store.VersionLimit(ctx, p.key)
	if err != nil || limit == 0 {
		return p.Blame(p.Dst, err)
	}
	if stored+writes > limit {
		return errs.Hint(errs.New(errors.ErrUnsupported, "the copy would have %d versions, and the target keeps only %d of a file", stored+writes, limit),
			"raise that limit, or prune first")
	}
	return nil
}

func (p *replay) rehearse(ctx context.Context, todo []*step) error {
	live := p.head.Key != ""
	for _, s := range todo {
		s.outcome = report.Copied
		if isWrite(s) {
			s.refusal = p.foresee(ctx, s.Entry)
		} else if !live && !p.Dst.Store.Markers {
			p.passOver(s)
		}
		live = isWrite(s) && (live || s.refusal == nil)
		if s.refusal != nil {
			s.outcome = report.Failed
		}
	}
	return ctx.Err()
}

// record reports each step, and the file. A failure is put on the first step that
// was not taken. The error ends the run.
func (p *replay) record(ctx context.Context, failure error) (err error) {
	worst := report.Kept
	blamed := slices.IndexFunc(p.steps, func(s *step) bool { return s.outcome == report.HeldBack })
	untouched := report.Kept
	if blamed < 0 && failure != nil {
		blamed = len(p.steps) - 1
		untouched = report.HeldBack
	}
	if fatal, ok := errs.As[stop](failure); ok {
		err = cmp.Or(ctx.Err(), fatal.error)
	} else if failure != nil {
		worst, err = p.refuse(ctx, p.steps[blamed].Entry, failure)
	}
	for i, s := range p.steps {
		switch {
		case err != nil && s.outcome != report.Copied:
			continue
		case err == nil && failure != nil && i == blamed:
			continue
		case s.outcome == pruned:
			p.count(&p.report.Pruned, len(writesOf(p.steps[i:i+1])))
			continue
		}
		outcome := cmp.Or(s.outcome, untouched)
		if outcome == report.Failed || (outcome == report.Copied && worst == report.Kept) {
			worst = outcome
		}
		p.Src.Entry(s.Entry, outcome, s.refusal)
	}
	if worst == report.Failed {
		p.lacking.Store(true)
	}
	if err == nil {
		p.Src.File(p.steps[0].Key, worst)
	}
	return err
}

// count adds to one of the report's numbers.
func (r *run) count(number *int64, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*number += int64(n)
}
