package syncs

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// judge holds what an operation has said against the dumps. It leaves out the files that
// a writer has changed meanwhile.
func (s *schedule) judge(w *watch, r result) {
	if requests, responses := s.gate.InFlight.Load(), s.gate.OpenBodies.Load(); requests+responses != 0 {
		s.fail("something outlived the call: %d requests and %d responses", requests, responses)
	}
	if w.op.History && s.met(faulty.Denied) {
		// A history copy goes past a version that it may not read.
		for _, name := range names {
			s.lossy[name] = s.lossy[name] || r.err != nil || w.twice
		}
	}
	// Only the run that sent a late marker can tell it from a writer's, and a further fault can stop that run.
	if slices.ContainsFunc(s.gate.Met, func(f faulty.Fault) bool { return f != frozen && f != faulty.Writer }) {
		for _, name := range w.late {
			s.foreign[name] = true
		}
	}
	calm := len(s.gate.Met) == 0
	if calm && r.err != nil {
		s.checkRefusal(w, r)
	}
	if calm && w.op.verb == syncTree && !w.op.dryRun && int(r.Copied.Versions) != w.added {
		s.fail("the report is wrong: it counts %d versions, and %d were written", r.Copied.Versions, w.added)
	}
	if w.op.dryRun {
		return
	}
	for _, name := range names {
		// One refusal does not stop the rest, but it holds removals back.
		isRest := calm && w.op.verb == syncTree && len(r.Failures) > 0 && r.refusal(name) == nil && len(w.src[name]) > 0
		if !w.written[name] && (r.err == nil || isRest) {
			s.checkSuccess(w, r, name, calm)
		}
	}
	if calm && r.err == nil && r.Unfinished {
		s.fail("a history copy succeeded, and is unfinished")
	}
}

func (s *schedule) checkSuccess(w *watch, r result, name string, calm bool) {
	src, dst := w.source(s)[name], s.dst.now[name]
	same := content(src) == content(dst)
	if w.op.History {
		same = slices.Equal(s.events(src), s.events(dst))
	}
	fail := func(promise string) {
		s.fail("%s: %q is %v in the source, and %v in the target", promise, name, src, dst)
	}
	switch found := r.differences[name]; {
	case w.op.verb == diff && !same && found.Kind == "":
		fail("Diff missed a difference")
	case w.op.verb == diff:
		// What a writer has put into the target may have other times, and another content type.
		sure := calm && (!s.isMuddled(name) || !w.op.History && !w.op.Checksum)
		if same && sure && found.Kind != "" && found.Kind != vfs.DiffUnknown {
			fail("Diff made up a difference")
		}
	case w.op.verb == purge:
		if len(src) > 0 {
			fail("a false success")
		}
	case w.op.verb == copyFile && name != w.op.name:
	case w.op.verb == syncTree && !w.op.Delete && (len(src) == 0 || !w.op.History && content(src) == missing):
	case w.op.History && (s.lossy[name] || len(versions(src)) == 0):
		// The copy keeps what the source has lost.
		if content(src) != content(dst) || !isSubsequence(events(src, false), events(dst, false)) {
			fail("a false success")
		}
	case w.op.History && s.foreign[name]:
		// A writer's delete between two steps of a copy stays there. Diff must still show it.
		if !slices.Equal(events(src, false), events(dst, false)) {
			fail("a false success")
		}
	case !same:
		fail("a false success")
	}
}

// isMuddled reports whether a file's copy cannot be just its history.
func (s *schedule) isMuddled(name string) bool { return s.foreign[name] || s.lossy[name] }

func isSubsequence(part, whole []string) bool {
	for _, event := range whole {
		if len(part) > 0 && part[0] == event {
			part = part[1:]
		}
	}
	return len(part) == 0
}

func (s *schedule) events(h stores.History) []string {
	return events(h, s.src.hasMarkers() && s.dst.hasMarkers())
}

// checkRefusal is for an operation that has failed without any fault. The manual must give a reason.
func (s *schedule) checkRefusal(w *watch, r result) {
	if len(r.Failures) == 0 && !s.mayRefuseAll(w, r.err) {
		s.fail("ordinary work was refused: %v", r.err)
	}
	for _, name := range names {
		if err := r.refusal(name); err != nil && !s.mayRefuse(w, name, err) {
			s.fail("ordinary work was refused: %q: %v", name, err)
		}
	}
}

func (s *schedule) mayRefuse(w *watch, name string, err error) bool {
	if !errors.Is(err, vfs.ErrConflict) {
		return false
	}
	if w.op.verb != purge {
		return w.op.History && s.isMuddled(name)
	}
	src, dst := w.src[name], w.dst[name]
	if s.histories {
		return s.isMuddled(name) || !slices.Equal(s.events(src), s.events(dst)) || !s.copied
	}
	// A plain copy proves only the current version.
	return len(src) > 1 || content(src) == missing || content(src) != content(dst)
}

func (s *schedule) mayRefuseAll(w *watch, err error) bool {
	switch op := w.op; {
	case errors.Is(err, fs.ErrInvalid) && s.looksLikeOneStore(w):
		return true
	case op.verb == copyFile:
		return errors.Is(err, fs.ErrNotExist) && content(w.source(s)[op.name]) == missing
	case op.verb == purge:
		return errors.Is(err, vfs.ErrConflict) && (len(w.dst) == 0 || s.histories && !s.copied)
	case errors.Is(err, mirror.ErrTooMany):
		// Azure does not tell whether it keeps versions.
		return s.removesTooMany(w, s.dst.versioned && s.dst.setup.Backend != "azure")
	}
	hasFile := func(name string) bool {
		return content(w.source(s)[name]) != missing || w.op.History && len(w.src[name]) > 0
	}
	return !slices.ContainsFunc(names, hasFile) && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) && w.op.Delete)
}

// removesTooMany goes by the trees at the operation's start.
func (s *schedule) removesTooMany(w *watch, canBeUndone bool) bool {
	var files, removals int
	for _, name := range names {
		if content(w.dst[name]) == missing {
			continue
		}
		files++
		if content(w.source(s)[name]) == missing {
			removals++
		}
	}
	if w.op.MaxRemove > 0 {
		return removals > w.op.MaxRemove
	}
	return 2*removals > files && !canBeUndone
}

// looksLikeOneStore reports whether a file has the same key, bytes and second on two
// servers of one kind, and no record of a sync tells them apart. So does one server under two names.
func (s *schedule) looksLikeOneStore(w *watch) bool {
	return s.unrecorded && s.src.path().String() == s.dst.path().String() && slices.ContainsFunc(names, func(name string) bool {
		src, dst := w.src[name], w.dst[name]
		return len(src) > 0 && len(dst) > 0 && src[0].Data == dst[0].Data && src[0].Written.Unix() == dst[0].Written.Unix()
	})
}
