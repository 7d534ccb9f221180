package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// maxLooks bounds how often one file is planned anew without getting further.
const maxLooks = 8

// errLookAgain means that somebody else may have changed the target's file.
var errLookAgain = errs.New(errs.ErrConflict, "the target's file keeps changing")

// errOwnHistory gives no advice to purge: the file may be the original.
var errOwnHistory = errs.Hint(errs.New(errs.ErrConflict, "the target's file was left alone: it has a history of its own"),
	"check that the source and the target are not swapped, and leave it out or choose another target")

// replay brings one file's history in the target up to that in the source. It
// needs no state of its own: the target's newest version says how far it has come.
type replay struct {
	*run
	name, key string
	// source is the digest of the source file's URL.
	source string
	steps  []*step
	at     position
	// absent says that the target has nothing under the name, and
	// began that this run has set out to write to it.
	absent, began bool
}

// syncHistory replays each file of the source, oldest entry first and files side by side.
func (r *run) syncHistory(ctx context.Context) error {
	err := r.eachSource(ctx, func(f file) (work, error) {
		return func(ctx context.Context) error { return r.replayFile(ctx, f) }, nil
	})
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
	now, _ := r.Src.Lister.Now() // it dates only a delete that the store does not
	url, _, _ := strings.Cut(r.Src.Lister.URL(r.Src.Prefix+f.name), "?")
	return &replay{run: r, name: f.name, key: r.Dst.Prefix + f.name, source: origin.Digest(url), steps: stepsOf(f.src, r.Src.Lister.Markers, now)}
}

func (r *run) replayFile(ctx context.Context, f file) error {
	p := r.newReplay(f)
	if len(p.steps) == 0 {
		return r.refuseFile(ctx, f, errs.New(errors.ErrUnsupported, "it has only snapshots, which are not copied"))
	}
	err := p.catchUp(ctx, f.dst)
	if p.began && !p.absent && (err != nil || p.steps[len(p.steps)-1].outcome == sweep.Failed) {
		r.midway.Store(true)
	}
	if err == nil {
		err = p.carryLateLocks(ctx, f.dst)
	}
	if slices.ContainsFunc(f.src, func(e history.Entry) bool { return e.Snapshot }) {
		r.dropped([]string{"snapshots"})
	}
	return p.record(ctx, err)
}

// catchUp plans from the target's entries, and lists them again if they may be out of date.
func (p *replay) catchUp(ctx context.Context, target []history.Entry) error {
	var listedIn int // the claim's term in which target was listed
	for looks := 0; ; looks++ {
		todo, deletions, err := p.plan(ctx, target)
		if err != nil || len(todo) == 0 {
			return err
		}
		if refused, err := p.refuseLosses(ctx, todo); refused || err != nil {
			return err
		}
		if p.DryRun {
			return p.rehearse(ctx, todo)
		}
		term, err := p.claim.hold(ctx)
		if err != nil {
			return stop{p.Blame(p.Dst, err)}
		}
		if term == listedIn {
			if err := p.write(ctx, todo, deletions, term); !errors.Is(err, errLookAgain) {
				return err
			}
		}
		if todo[0].outcome == engine.Copied {
			looks = 0
		} else if looks == maxLooks {
			return errLookAgain
		}
		listedIn = term
		if target, err = p.list(ctx); err != nil {
			return err
		}
	}
}

// stop is a failure that ends the whole run.
type stop struct{ error }

func (p *replay) list(ctx context.Context) (entries []history.Entry, err error) {
	_, err = p.Dst.Lister.File(ctx, p.key, 0, 0, func(c *history.Chunk) error {
		entries = append(entries, c.Entries...)
		return c.Doubt(history.OrderDisputed)
	})
	return entries, p.Blame(p.Dst, err)
}

// plan returns the steps that the target lacks, and the deletions to record first,
// if any. A file that lacks none costs one request.
func (p *replay) plan(ctx context.Context, target []history.Entry) (todo []*step, deletions origin.Deletions, err error) {
	markers := p.Dst.Lister.Markers
	newest, deletes := topOf(target, markers)
	p.at, p.absent = position{deletes: deletes}, len(target) == 0
	for _, s := range p.steps {
		if s.outcome == sweep.HeldBack {
			s.outcome = "" // an earlier plan's, which another run may have carried out
		}
	}
	if newest.Key != "" {
		if err := p.locate(ctx, newest); err != nil {
			return nil, nil, err
		}
	}
	rest, err := p.at.after(p.steps, p.source)
	if err != nil {
		return nil, nil, err
	}
	p.leftOut(slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return !isWrite(s) || s.VersionID != p.at.mark.Gap }))
	if p.at.again == nil && p.at.level(rest, markers) {
		return nil, nil, nil
	}
	if err := p.checkOwn(ctx, target); err != nil {
		return nil, nil, err
	}
	deleting := slices.ContainsFunc(rest, func(s *step) bool { return !isWrite(s) })
	recorded, err := p.recorded(ctx, deleting)
	if err != nil {
		return nil, nil, p.Blame(p.Dst, err)
	}
	todo, passed, deletions, err := p.at.pending(rest, recorded)
	p.leftOut(passed)
	if p.at.again != nil {
		todo, target = slices.Insert(todo, 0, p.at.again), target[1:]
	}
	if !deleting && len(deletions) == len(recorded) {
		deletions = nil
	}
	if err == nil {
		err = p.checkRoom(ctx, target, todo)
	}
	return todo, deletions, err
}

// recorded reads the file's deletions, unless they cannot matter. They do even if
// nothing is to be deleted: the source may have taken a recorded delete back.
func (p *replay) recorded(ctx context.Context, deleting bool) (origin.Deletions, error) {
	if deleting && p.absent || !deleting && p.at.deletes == 0 && !p.claim.before.HasDeletions {
		return nil, nil
	}
	own, err := p.Dst.Copies.Deletions(ctx, p.Dst.Prefix, p.key)
	if err != nil || len(own.Between(p.at.mark.Version, origin.Version{})) >= p.at.deletes {
		return own, err
	}
	roots, err := p.Dst.Copies.Above(ctx, p.key)
	if err != nil {
		return nil, err
	}
	roots[p.Dst.Prefix] = copies.Record{HasDeletions: true}
	return p.Dst.Copies.AllDeletions(ctx, roots, p.key)
}

// checkOwn refuses to build on a version that has only inherited its mark.
func (p *replay) checkOwn(ctx context.Context, target []history.Entry) error {
	versions := slices.DeleteFunc(slices.Clone(target), func(e history.Entry) bool { return !e.IsData() })
	if len(versions) < 2 {
		return nil
	}
	older, err := p.Dst.Copies.Mark(ctx, versions[1])
	switch {
	case errs.IsNotExist(err):
		return nil // it has been pruned since the listing
	case err != nil:
		return errUnread(err)
	case older == nil || !p.at.mark.Follows(*older):
		return errOwnHistory
	}
	return nil
}

func errUnread(err error) error {
	return errs.New(nil, "reading the target's file: %w", errs.Classify(nil, err))
}

// locate reads the mark of the target's newest version. One that is pending counts
// only once the same write has been made again.
func (p *replay) locate(ctx context.Context, newest history.Entry) error {
	var mark *origin.Mark
	metadata, err := p.Dst.Copies.Metadata(ctx, newest.Key, newest.VersionID)
	pending := metadata[origin.PendingName] != "" && newest.Current
	if pending {
		delete(metadata, origin.PendingName)
	}
	if err == nil {
		mark, err = origin.ReadMark(p.key, metadata)
	}
	if err != nil {
		return errUnread(err)
	} else if mark == nil {
		return errOwnHistory
	}
	if p.at.mark = *mark; pending {
		i := slices.IndexFunc(p.steps, func(s *step) bool { return isWrite(s) && s.version().Is(mark.Version) })
		if i < 0 {
			return errConflict("an interrupted copy was writing a version that the source does not have")
		}
		p.at.again = p.steps[i]
	}
	return nil
}

// leftOut fails the versions that an earlier run could not read, and went past.
func (p *replay) leftOut(steps []*step) {
	for _, s := range steps {
		p.at.mark.Gap, s.outcome = s.VersionID, sweep.Failed
		s.refusal = cmp.Or(s.refusal, errs.Hint(errs.New(errs.ErrConflict, "it could not be read when newer entries were copied, so the copy lacks it"),
			"once it can be read, purge the target's file and copy again"))
	}
}

// checkRoom refuses a history of which the target would drop a part.
func (p *replay) checkRoom(ctx context.Context, target []history.Entry, todo []*step) error {
	if !slices.ContainsFunc(todo, isWrite) {
		return nil
	}
	limit, err := p.Dst.VersionLimit(ctx, p.key)
	if err != nil || limit == 0 {
		return p.Blame(p.Dst, err)
	}
	versions := len(slices.DeleteFunc(slices.Clone(target), func(e history.Entry) bool { return !e.IsData() }))
	if versions += len(slices.DeleteFunc(slices.Clone(todo), func(s *step) bool { return !isWrite(s) })); versions > limit {
		return errs.Hint(errs.New(errors.ErrUnsupported, "the copy would have %d versions, and the target keeps only %d of a file", versions, limit),
			"raise that limit, or prune first")
	}
	return nil
}

func (p *replay) rehearse(ctx context.Context, todo []*step) error {
	for _, s := range todo {
		if s.outcome = engine.Copied; isWrite(s) {
			if s.refusal = p.foresee(ctx, s.Entry); s.refusal != nil {
				s.outcome = sweep.Failed
			}
		}
	}
	return ctx.Err()
}

// record reports each step, and the file. A failure is put on the first step that
// was not taken. The error ends the run.
func (p *replay) record(ctx context.Context, failure error) (err error) {
	worst := sweep.Kept
	blamed := slices.IndexFunc(p.steps, func(s *step) bool { return s.outcome == sweep.HeldBack })
	untouched := sweep.Kept
	if blamed < 0 && failure != nil {
		blamed, untouched = len(p.steps)-1, sweep.HeldBack
	}
	if fatal, ok := errs.As[stop](failure); ok {
		err = cmp.Or(ctx.Err(), fatal.error)
	} else if failure != nil {
		worst, err = p.refuse(ctx, p.steps[blamed].Entry, failure)
	}
	for i, s := range p.steps {
		if err != nil && s.outcome != engine.Copied || err == nil && failure != nil && i == blamed {
			continue
		}
		outcome := cmp.Or(s.outcome, untouched)
		if outcome == sweep.Failed || outcome == engine.Copied && worst == sweep.Kept {
			worst = outcome
		}
		p.Src.Recorder.Entry(s.Entry, outcome, s.refusal)
	}
	if err == nil {
		p.Src.Recorder.File(p.steps[0].Key, worst)
	}
	return err
}
