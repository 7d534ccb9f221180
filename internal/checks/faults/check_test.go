package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

// watch follows one operation, request by request.
type watch struct {
	op     operation
	before stores.State
	// What the model lets the operation do to a file: destroy these entries, add
	// entries, and make readers see this.
	mayDestroy, ifDenied map[place]bool
	mayAdd               map[string]bool
	mayShow              map[string]string

	destroyed      []stores.Entry
	hidden         int // how often a live file became missing
	shown          int // how often a file got other content
	hasChanged     bool
	requestsBefore int64
	resumed        bool // the checks are of this run and the failed one before it
	// intruded is the file that a concurrent writer wrote, and tookNull says that
	// the write took over the ID of an entry that S3 held.
	intruded string
	tookNull bool
	// reads are the requests that showed a null version, until that write.
	reads []*faulty.Request
}

type place struct{ key, tag string }

func newWatch(op operation, before stores.State) *watch {
	w := &watch{
		op: op, before: before, mayDestroy: map[place]bool{}, ifDenied: map[place]bool{},
		mayAdd: map[string]bool{}, mayShow: map[string]string{},
	}
	w.allow(before)
	return w
}

// allow permits what the model would do from this state.
func (w *watch) allow(from stores.State) {
	if w.op.dryRun {
		return
	}
	want, _ := w.op.expect(from)
	w.note(from, want, w.mayDestroy)
	if w.op.ifDenied != nil {
		want, _ = w.op.ifDenied(from)
		w.note(from, want, w.ifDenied)
	}
}

func (w *watch) note(from, want stores.State, goes map[place]bool) {
	for _, key := range stores.KeysOf(from, want) {
		for _, e := range from[key] {
			if !want[key].Has(e.Tag) {
				goes[place{key, e.Tag}] = true
			}
		}
		w.mayAdd[key] = w.mayAdd[key] || want[key].Has("")
		if view := want[key].View(); view != from[key].View() {
			w.mayShow[key] = view
		}
	}
}

// observe checks what a request has done to the store.
func (s *schedule) observe(r *faulty.Request) {
	w := s.watch
	if !r.Changes {
		if r.ShowsNull && w.intruded == "" {
			w.reads = append(w.reads, r)
		}
		return
	}
	prev := s.now
	s.now, w.hasChanged = s.Dump(), true
	for _, key := range stores.KeysOf(prev, s.now) {
		was, is := prev[key], s.now[key]
		if slices.Equal(was, is) {
			continue
		}
		w.destroyed = append(w.destroyed, was.Without(func(e stores.Entry) bool { return is.Has(e.Tag) })...)
		if was.View() != "" && is.View() == "" {
			w.hidden++
		} else if was.View() != is.View() {
			w.shown++
		}
		if key != w.intruded || !w.excuses(r, was, is) {
			s.checkChange(key, was, is)
		} else {
			w.allow(w.before) // the write is gone, so the first plan holds again
		}
	}
}

// excuses reports whether a request deleted a new write that no client could have
// spared. S3 deletes by ID, and unless versioning is enabled a write takes over
// the ID null.
func (w *watch) excuses(r *faulty.Request, was, is stores.History) bool {
	if !w.tookNull || !w.op.destroys || len(was) == 0 || !was[0].Null() || is.Has(was[0].Tag) {
		return false
	}
	before := w.before[w.intruded]
	if w.op.purges || !w.op.selective && before[0].Null() && !before[0].Marker {
		return true // it was asked to destroy what readers see
	}
	// Otherwise the delete must follow a read of that file at once: no retry, queue or rate cap between.
	return slices.ContainsFunc(w.reads, func(read *faulty.Request) bool { return read.Key == w.intruded && read.Answered.Equal(r.Sent) })
}

func (s *schedule) checkChange(key string, was, is stores.History) {
	w := s.watch
	if w.op.restores && s.Backend == "gcs" && s.metDenial() && is.View() != "" && is.View() == was.View() &&
		!slices.ContainsFunc(was[1:], func(e stores.Entry) bool { return !is.Has(e.Tag) }) {
		// Where it cannot read the bucket's settings, a restore tries whether a copy
		// of the live generation keeps the original. Without versioning it does not.
		return
	}
	fail := func(promise string) { s.fail("%s: %q went from %v to %v", promise, key, was, is) }
	for _, e := range was {
		at := place{key, e.Tag}
		switch i := slices.IndexFunc(is, func(now stores.Entry) bool { return now.Tag == e.Tag }); {
		case i < 0 && !w.mayDestroy[at] && (!w.ifDenied[at] || !s.metDenial()):
			fail("data was lost")
		case i < 0:
		case is[i].Current && !e.Current && !e.Marker:
			fail("the past came back")
		case is[i].Data != e.Data, is[i].Lock != e.Lock && !w.op.unlocks:
			fail("an entry was altered")
		}
	}
	for _, e := range is {
		if !was.Has(e.Tag) {
			if !w.mayAdd[key] {
				fail("an entry was added")
			}
			w.mayDestroy[place{key, e.Tag}] = true // by a retry, where nothing keeps history
		}
	}
	if view, ok := w.mayShow[key]; is.View() != was.View() && (!ok || is.View() != view) {
		fail("readers see something else")
	}
	if !w.op.destroys || s.Plain {
		return
	}
	// The purge of one file may send its markers with the current entry, once no older data is left.
	withMarkers := w.op.file != "" && !w.op.exact && len(was) > 1 && !was[1:].HasData()
	if len(was) > 1 && was[0].Current && (!is.Has(was[0].Tag) || !is[0].Current) && !withMarkers {
		fail("the current entry did not go last")
	}
	for i, e := range was {
		if e.Marker && !w.op.exact && is.ViewAt(was, i) != "" {
			fail("a view of the past shows a file that was deleted then")
		}
	}
	if backup, isLast := strings.CutSuffix(key, "/meta"); isLast && w.op.plansAcrossKeys && w.intruded == "" && len(s.now[backup+"/data"]) > 0 {
		fail("a backup's last-written file did not go last")
	}
}

// intrude is another program that writes a file, once in an operation.
func (s *schedule) intrude(dice *rand.Rand, before *faulty.Request) {
	w := s.watch
	if w.intruded != "" {
		return
	}
	key := faulty.Pick(dice, s.files...)
	if w.op.file != "" && dice.IntN(4) > 0 {
		key = w.op.file
	} else if slices.Contains(s.files, before.Key) && dice.IntN(4) > 0 {
		key = before.Key
	}
	if s.Quirks.FileHidesFolder && key == "ab" {
		return // it would hide a folder in the middle of its listing
	}
	prev := s.now[key]
	s.Put(key, fmt.Sprint("intruder", len(s.gate.Log)), vfs.Lock{})
	s.now, w.intruded = s.Dump(), key
	s.gate.Logf("      wrote %q: %v", key, s.now[key])
	w.destroyed = append(w.destroyed, prev.Without(func(e stores.Entry) bool { return s.now[key].Has(e.Tag) })...)
	written := s.now[key][0]
	w.tookNull = s.Backend == "s3" && written.Null() && slices.ContainsFunc(w.before[key], stores.Entry.Null)

	delete(w.mayShow, key)
	delete(w.mayAdd, key)
	w.allow(s.now)
	// Changes have begun, so the write came after the listing. A plain store's
	// RemoveAllVersions, which has no report, makes none.
	if (w.hasChanged || before.Changes) && (w.op.file == key || w.op.plansAcrossKeys) && (w.op.reports || !s.Plain) {
		delete(w.mayDestroy, place{key, written.Tag})
		delete(w.ifDenied, place{key, written.Tag})
		delete(w.mayShow, key)
	}
}

func kindOf(err error) failure {
	switch {
	case err == nil:
		return none
	case errors.Is(err, fs.ErrNotExist):
		return notExist
	case errors.Is(err, fs.ErrExist):
		return exists
	case errors.Is(err, vfs.ErrLocked):
		return locked
	case errors.Is(err, vfs.ErrConflict):
		return conflict
	case errors.Is(err, fs.ErrInvalid):
		return invalid
	}
	return broken
}

func (s *schedule) anyLock() bool {
	return slices.ContainsFunc(stores.KeysOf(s.now), func(key string) bool {
		return slices.ContainsFunc(s.now[key], func(e stores.Entry) bool { return e.Locked(false) })
	})
}

// metDenial says that a look-up may have been refused for good. Azure's answer to
// an expired token is the same as to a wrong one.
func (s *schedule) metDenial() bool {
	return slices.Contains(s.gate.Met, faulty.Denied) || s.Backend == "azure" && slices.Contains(s.gate.Met, faulty.ExpiredToken)
}

// showsEachWrite reports whether a file's history is known to have all its latest writes.
func (s *schedule) showsEachWrite(key string) bool {
	hasNull := slices.ContainsFunc(s.now[key], func(e stores.Entry) bool { return e.ID == vfs.NullVersion })
	return !s.Plain && s.versioning && !hasNull
}

// mild reports whether faults are so few, and of such kinds, that retries must hide them.
func mild(met []faulty.Fault) bool {
	return len(met) <= 2 && !slices.ContainsFunc(met, func(f faulty.Fault) bool {
		return f == faulty.Denied || f == faulty.ExpiredToken || f == faulty.CancelBefore || f == faulty.CancelAfter || f == faulty.Writer
	})
}

// checkResult judges an operation that has returned.
func (s *schedule) checkResult(report vfs.Report, err error) {
	w, met, got := s.watch, s.gate.Met, kindOf(err)
	s.checkRequests(report, err)
	if w.op.dryRun {
		if len(met) == 0 && w.op.destroys && !s.Plain && !s.mayBeUnsure() {
			s.checkForecast(report, got)
		}
		return // observe has allowed it no change
	}
	s.checkReport(report, len(met) == 0)
	want, wantErr := w.op.expect(w.before)
	switch {
	case s.mayMissFolder():
		return
	case got == conflict && s.wouldHideFolder(w.op):
		return
	case w.intruded != "":
		if got == none && !w.op.plansAcrossKeys {
			s.checkDone(want, w.intruded)
		}
		return
	case got != wantErr && (got == broken || got == conflict) && s.mayBeUnsure(),
		got == invalid && w.op.restores && s.Quirks.ClockSkew > time.Hour: // the time is in our future
		s.total.unsure[s.Server]++
		return
	case got == none && wantErr == notExist && s.Plain && len(met) > 0:
		// A retry cannot tell whether the attempt before it removed the file.
	case errors.Is(err, vfs.ErrUnknownOutcome) && wantErr == exists && len(met) > 0 && !s.showsEachWrite(w.op.file):
		// Nothing shows that the file has not taken the place of this create's own.
	case got == locked && s.Locks && s.metDenial() && s.anyLock():
		// A bare denial counts as a lock where there is one, as when a bypass is denied.
	case got == locked && s.Backend == "gcs" && s.anyLock() && slices.ContainsFunc(met, func(f faulty.Fault) bool { return f == faulty.CutBody || f == faulty.ShortBody }):
		// A refusal that has lost its reason is a bare denial, on which no bypass is tried.
	case errors.Is(err, vfs.ErrLockLifted) && len(met) > 1:
		// One fault stopped the bypass, and another the relock.
	case got != wantErr && mild(met):
		s.fail("the error is %s, and should be %s: %v", got, wantErr, err)
	case got != wantErr && got != broken && got != conflict:
		s.fail("a false answer: the error is %s, and should be %s or a plain failure: %v", got, wantErr, err)
	}
	if got == none {
		s.checkDone(want, "")
	}
	for _, key := range stores.KeysOf(want, s.now) {
		if len(met) == 0 && (got == none || !s.mayBeUnsure()) && !slices.EqualFunc(want[key], s.now[key], matches) {
			s.fail("%q is %v, and in the model %v", key, s.now[key], want[key])
		}
	}
}

func matches(want, got stores.Entry) bool {
	return (want.Tag == "" || want.Tag == got.Tag) && want.Data == got.Data && want.Current == got.Current && want.Marker == got.Marker &&
		want.Lock.LegalHold == got.Lock.LegalHold && want.Lock.Mode == got.Lock.Mode && want.Lock.RetainUntil.Equal(got.Lock.RetainUntil)
}

// checkDone is the meaning of nil. After a lost reply, a retry may have added an entry twice.
func (s *schedule) checkDone(want stores.State, intruded string) {
	w := s.watch
	for _, key := range stores.KeysOf(want, s.now) {
		isNew := func(e stores.Entry) bool { return !w.before[key].Has(e.Tag) }
		left, wanted := s.now[key].Without(isNew), want[key].Without(isNew)
		done := s.now[key].View() == want[key].View() && slices.EqualFunc(wanted, left, matches)
		// A file's markers tell when it was deleted. A run that failed may have left only the newest.
		done = done || w.resumed && w.op.byAge && len(want[key]) == 0 && !left.HasData()
		if key == intruded {
			done = !w.op.purges || s.Plain || len(wanted) > 0 || len(left) == 0
		}
		if !done {
			s.fail("a false success: %q is %v, and should be %v", key, s.now[key], want[key])
		}
	}
}

// checkForecast compares the dry run of a permanent delete with the model.
func (s *schedule) checkForecast(r vfs.Report, got failure) {
	want, wantErr := s.watch.op.expect(s.now)
	var goes int64
	for key, h := range s.now {
		goes += int64(len(h) - len(want[key]))
	}
	if n := r.Removed.Versions + r.Removed.Markers; got != wantErr || n != goes {
		s.fail("a false forecast: %d entries would go with the error %s, and in the model %d with %s", n, got, goes, wantErr)
	}
}

// checkRequests compares a report's count with the server's. A request that is
// cancelled as it starts may be counted and never sent.
func (s *schedule) checkRequests(r vfs.Report, err error) {
	w := s.watch
	seen := s.gate.Requests.Load() - w.requestsBefore
	exact := kindOf(err) != broken && !slices.Contains(s.gate.Met, faulty.CancelBefore) && !slices.Contains(s.gate.Met, faulty.CancelAfter) || len(s.gate.Met) == 0 && !s.mayBeUnsure()
	// A caller's GCS client resumes a download by requests that nobody can count.
	wasCut := slices.Contains(s.gate.Met, faulty.CutBody) || slices.Contains(s.gate.Met, faulty.ShortBody)
	mayMissSome := s.Backend == stores.GCS && !s.Batches && s.backups && wasCut
	tooFew := r.Requests < seen && !mayMissSome
	tooMany := r.Requests > seen && exact
	if w.op.reports && !w.op.inSteps && (tooFew || tooMany) {
		s.fail("the report counts %d requests, and the server saw %d", r.Requests, seen)
	}
}

// checkReport lets a report count only what happened, and without faults all of it.
func (s *schedule) checkReport(r vfs.Report, exact bool) {
	w := s.watch
	if !w.op.reports {
		return
	}
	if n := r.Restored.Versions; w.intruded == "" && (n > int64(w.shown) || exact && n != int64(w.shown)) {
		s.fail("the report counts %d as restored, and readers saw %d come back", n, w.shown)
	}
	var real vfs.Tally
	for _, e := range w.destroyed {
		if e.Marker {
			real.Markers++
		} else {
			real.Versions++
		}
	}
	if !w.op.destroys || s.Plain {
		real = vfs.Tally{Versions: int64(w.hidden)}
	}
	if got := r.Removed; w.intruded == "" && (got.Versions > real.Versions || got.Markers > real.Markers ||
		exact && (got.Versions != real.Versions || got.Markers != real.Markers)) {
		s.fail("the report counts %+v as removed, and the store lost %d versions and %d markers", got, real.Versions, real.Markers)
	}
}
