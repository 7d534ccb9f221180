package syncs

import (
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

// watch follows one operation, request by request.
type watch struct {
	op       operation
	src, dst stores.State // at its start
	// twice says that a second run came while the first was frozen.
	twice bool

	// written has the files that a writer has changed meanwhile, on either side.
	written map[string]bool
	// lacked has those that the source has been without since the operation last copied something.
	lacked map[string]bool
	// copies counts the versions that the target has had meanwhile, and purged those that the source has lost.
	copies, purged map[version]int
	// looks are the requests that read. Those in blind came before the source's file was last written.
	looks []*faulty.Request
	blind map[string][]*faulty.Request

	// late has the files whose delete marker, or record of deletes, a freeze has delayed.
	late []string

	changes, bodies, added int
}

func newWatch(s *schedule, op operation) *watch {
	w := &watch{
		op: op, src: s.src.now, dst: s.dst.now, written: map[string]bool{}, lacked: map[string]bool{},
		copies: map[version]int{}, purged: map[version]int{}, blind: map[string][]*faulty.Request{},
	}
	for _, name := range names {
		w.lacked[name] = content(w.source(s)[name]) == missing
		for _, e := range versions(w.dst[name]) {
			w.copies[version{name, e.Data}]++
		}
	}
	return w
}

// source is what the operation is to read.
func (w *watch) source(s *schedule) stores.State {
	if w.op.view != nil {
		return w.op.view.files
	}
	return s.src.now
}

func (w *watch) noteWrite(s *schedule, t *tree, name string) {
	if t == s.dst || w.op.view == nil {
		w.written[name] = true
	}
	w.lacked[name] = w.lacked[name] || content(w.source(s)[name]) == missing
	if t == s.dst {
		w.copies[version{name, content(t.now[name])}]++
	} else {
		w.blind[name] = w.looks
	}
}

// observe checks what a request has done.
func (s *schedule) observe(r *faulty.Request) {
	w := s.watch
	if !r.Changes {
		w.looks = append(w.looks, r)
		if r.Content && !origin.InRecord("", r.Key) {
			w.bodies++
		}
		return
	}
	w.changes++
	if w.op.dryRun || w.op.verb == diff {
		s.fail("what should only read made a change")
	}
	src, dst := s.src.look(), s.dst.look()
	for _, name := range stores.KeysOf(src, s.src.now) {
		if was, is := src[name], s.src.now[name]; !slices.Equal(was, is) {
			s.checkSourceChange(r, name, was, is)
		}
	}
	for _, name := range stores.KeysOf(dst, s.dst.now) {
		if was, is := dst[name], s.dst.now[name]; !slices.Equal(was, is) {
			s.checkTargetChange(name, was, is)
		}
	}
	for _, name := range names {
		isMarker := slices.ContainsFunc(notIn(s.dst.now[name], dst[name]), func(e stores.Entry) bool { return e.Marker })
		isRecord := strings.HasSuffix(r.Key, origin.DeletionsName(name))
		if w.op.History && time.Since(r.Sent) > time.Second && (isMarker || isRecord) {
			w.late = append(w.late, name)
		}
	}
}

func (s *schedule) checkTargetChange(name string, was, is stores.History) {
	w := s.watch
	fail := func(promise string) { s.fail("%s: the target's %q went from %v to %v", promise, name, was, is) }
	if w.op.verb == purge || w.op.verb == copyFile && name != w.op.name {
		fail("the wrong file was changed")
	}
	for _, e := range versions(notIn(is, was)) {
		if !s.had[version{name, e.Data}] {
			fail("a copy holds bytes that the source never had")
		}
		w.added++
		for _, name := range names {
			w.lacked[name] = content(w.source(s)[name]) == missing || w.twice && w.lacked[name]
		}
	}
	for _, e := range versions(notIn(was, is)) {
		// A history copy takes back the second write of a version, which a freeze or a writer has caused.
		isSpare := w.op.History && (s.wasFrozen || s.foreign[name]) && slices.ContainsFunc(versions(is), func(o stores.Entry) bool { return o.Data == e.Data })
		// So it does with its own late write of what the source has lost, which would be current.
		isLate := w.op.History && w.twice && s.lossy[name] && !w.dst[name].Has(e.Tag)
		if s.dst.versioned && !isSpare && !isLate {
			fail("a version was destroyed")
		}
	}
	if content(was) == missing || content(is) != missing {
		return
	}
	isTakenBack := !is.Has(was[0].Tag)
	if w.op.History && (s.had[version{name, missing}] || isTakenBack) {
		return
	}
	// To a role that may list only a prefix, S3 denies a file that is missing.
	if !w.op.Delete || !w.lacked[name] && !s.met(faulty.Denied) {
		fail("a file that the source has was removed")
	}
	if len(w.written) == 0 && s.removesTooMany(w, s.dst.versioned) {
		fail("too many files were removed")
	}
	for _, other := range names {
		want := content(w.source(s)[other])
		if !w.written[other] && want != missing && want != content(s.dst.now[other]) {
			fail("a file was removed although " + other + " is not copied")
		}
	}
}

func (s *schedule) checkSourceChange(r *faulty.Request, name string, was, is stores.History) {
	w := s.watch
	fail := func(promise string) { s.fail("%s: the source's %q went from %v to %v", promise, name, was, is) }
	s.lossy[name] = true
	// Without markers, what a purge leaves can look like a delete: a version that ended before
	// the next began, or a blob between the two requests that destroy it on Azure.
	if !s.src.hasMarkers() {
		s.had[version{name, missing}] = true
	}
	if w.op.verb != purge || len(versions(notIn(is, was))) > 0 {
		fail("the source was changed")
	}
	if content(is) != missing && content(is) != content(was) {
		fail("the past came back")
	}
	for _, e := range versions(notIn(was, is)) {
		v := version{name, e.Data}
		// One copy proves one version to each run.
		w.purged[v]++
		if w.twice || !s.src.versioned {
			w.purged[v] = 1
		}
		if w.purged[v] > w.copies[v] && !s.isUnseenWrite(r, name, e) {
			fail("the last copy of a version was destroyed")
		}
	}
}

// isUnseenWrite reports whether no client could have spared an entry. Without versions
// a write takes over the ID null, and may come between a look and the delete that follows at once.
func (s *schedule) isUnseenWrite(remove *faulty.Request, name string, e stores.Entry) bool {
	justBefore := func(look *faulty.Request) bool {
		return strings.HasSuffix(look.Key, s.src.key(name)) && look.Answered.Equal(remove.Sent)
	}
	return e.ID == vfs.NullVersion && slices.ContainsFunc(s.watch.blind[name], justBefore)
}
