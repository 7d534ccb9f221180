package faults

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs"
)

// model says what each operation makes of a file. It knows the documented
// behaviour and the providers' rules, and nothing of pages, batches or retries.
type model struct {
	setup
	// versioning is whether it is on now, and wasVersioned whether it has ever been set.
	versioning, wasVersioned bool
}

// rule is what an operation does to one file, and expectation what it does to a store.
type (
	rule        func(history) (history, failure)
	expectation func(state) (state, failure)
)

func (m *model) markers() bool { return m.backend == "s3" || m.backend == "memfs" }

// where applies a rule to the files that have one of the keys.
func where(s state, keys []string, r rule) (state, failure) {
	next, result := maps.Clone(s), none
	for _, key := range keys {
		h, f := r(s[key])
		if next[key], result = h, result.and(f); len(h) == 0 {
			delete(next, key)
		}
	}
	return next, result
}

func onFile(key string, r rule) expectation {
	return func(s state) (state, failure) { return where(s, []string{key}, r) }
}

func onTree(tree string, r rule) expectation {
	return func(s state) (state, failure) { return where(s, below(s, tree), r) }
}

func below(s state, tree string) []string {
	return slices.DeleteFunc(keysOf(s), func(key string) bool { return !strings.HasPrefix(key, tree+"/") })
}

// stored makes a rule fail where nothing is stored.
func (m *model) stored(r rule) rule {
	return func(h history) (history, failure) {
		if len(h) == 0 || m.plain && h.view() == "" {
			return h, notExist
		}
		return r(h)
	}
}

// retire makes way for a write or a delete: the current entry becomes history, or is destroyed.
func (m *model) retire(h history) history {
	h = h.without(func(e entry) bool {
		if m.backend == "gcs" {
			return !m.versioning && e.current
		}
		return !m.versioning && e.null()
	})
	if len(h) > 0 {
		h[0].current = false
	}
	return h
}

func (m *model) push(h history, e entry) history {
	if e.current, e.written = true, time.Now(); !m.versioning && m.backend != "gcs" {
		e.id = vfs.NullVersion
	}
	return append(history{e}, m.retire(h)...)
}

func (m *model) write(data string) rule {
	return func(h history) (history, failure) { return m.push(h, entry{data: data}), none }
}

func (m *model) create(data string) rule {
	return func(h history) (history, failure) {
		if h.view() != "" {
			return h, exists
		}
		return m.write(data)(h)
	}
}

func (m *model) remove(h history) (history, failure) {
	switch {
	case m.markers() && m.wasVersioned:
		return m.push(h, entry{marker: true}), none
	case h.view() == "":
		return h, none
	case m.backend == "azure" && h[0].locked(false):
		return h, locked
	case h[len(h)-1].snapshot:
		return h, conflict
	}
	return m.retire(h), none
}

func (m *model) removeIfLive(h history) (history, failure) {
	if h.view() == "" {
		return h, none
	}
	return m.remove(h)
}

// destroy deletes the unlocked versions that goes selects. A selected marker or
// current entry follows only if nothing older stays.
func destroy(h history, bypass bool, goes func(entry) bool) (history, failure) {
	var left history
	result := none
	for _, e := range slices.Backward(h) {
		switch {
		case !goes(e), (e.marker || e.current) && len(left) > 0:
		case e.locked(bypass):
			result = locked
		default:
			continue
		}
		left = slices.Insert(left, 0, e)
	}
	return left, result
}

func (m *model) purge(bypass bool) rule {
	if m.plain {
		return m.removeIfLive
	}
	return func(h history) (history, failure) { return destroy(h, bypass, func(entry) bool { return true }) }
}

func (m *model) purgeDeleted(atLeast time.Duration, bypass bool) rule {
	return func(h history) (history, failure) {
		if h.view() != "" {
			return h, none
		}
		if due, f := reached(atLeast, h[0], h.deletedAt()); !due {
			return h, f
		}
		return m.purge(bypass)(h)
	}
}

// reached reports whether e has been hidden for an age. Without a date that is
// a failure, unless e itself is younger.
func reached(age time.Duration, e entry, hidden time.Time) (bool, failure) {
	if age > 0 && hidden.IsZero() {
		if time.Since(e.written) < age {
			return false, none
		}
		return false, broken
	}
	return time.Since(hidden) >= age, none
}

// noonZone has its noon when a schedule starts, so that retries cross no midnight.
var noonZone = time.FixedZone("noon", 12*60*60)

// oneADay returns the tags of the versions that a daily rule keeps, the newest among them.
func oneADay(h history, rule vfs.Periods) map[string]bool {
	chosen, stays := map[int]string{}, map[string]bool{}
	for _, e := range h.without(func(e entry) bool { return e.marker || e.snapshot }) {
		date := e.written.In(noonZone).YearDay()
		if _, seen := chosen[date]; seen && rule.Oldest || !seen && len(chosen) < rule.Count {
			stays[e.tag] = len(chosen) == 0
			chosen[date] = e.tag
		}
	}
	for _, tag := range chosen {
		stays[tag] = true
	}
	return stays
}

func (m *model) prune(p vfs.PrunePolicy, bypass bool) rule {
	return func(h history) (history, failure) {
		if m.plain {
			return h, none
		}
		expired, older, versions, daily := map[string]bool{}, 0, 0, oneADay(h, p.Daily)
		result := none
		for i, e := range h {
			if !e.marker && !e.snapshot {
				versions++
			}
			if !e.marker && !e.current && !e.snapshot {
				older++
				if older > p.Keep && versions > p.Last && !daily[e.tag] {
					due, f := reached(p.KeepFor, e, h.replacedAt(i))
					expired[e.tag] = due
					result = result.and(f)
				}
			}
		}
		left, f := destroy(h, bypass, func(e entry) bool { return e.marker || expired[e.tag] })
		return left, result.and(f)
	}
}

func (m *model) removeVersion(id string, bypass bool) rule {
	return func(h history) (history, failure) {
		isIt := func(e entry) bool { return e.id == id }
		switch i := slices.IndexFunc(h, isIt); {
		case i < 0:
			return h, notExist
		case h[i].current && len(h) > 1:
			return h, conflict
		case h[i].locked(bypass):
			return h, locked
		}
		return h.without(isIt), none
	}
}

func (m *model) setLock(tag string, lock vfs.Lock) rule {
	return func(h history) (history, failure) {
		h = slices.Clone(h)
		h[slices.IndexFunc(h, func(e entry) bool { return e.tag == tag })].lock = lock
		return h, none
	}
}

// keepLast is backup retention. A backup is complete if both its files can be
// read; one that has only lost its data is the rest of an earlier removal. So
// is a lone old version of the last file, as Azure deletes that in two steps.
func (m *model) keepLast(n int, bypass, seesLocks bool) expectation {
	return func(s state) (state, failure) {
		complete, found, result := 0, false, none
		for _, name := range slices.Backward(backupNames) {
			data, meta := s[name+"/data"], s[name+"/meta"]
			found = found || data.view()+meta.view() != "" || !m.plain && len(data)+len(meta) > 0
			switch {
			case meta.view() == "" && (m.backend != "azure" || m.plain || len(meta) != 1 || len(data) > 0):
			case complete < n:
				if data.view() != "" && meta.view() != "" {
					complete++
				}
			case seesLocks && slices.ContainsFunc(slices.Concat(data, meta), func(e entry) bool { return e.locked(bypass) }):
				result = result.and(locked)
			default:
				var f failure
				if s, f = onFile(name+"/data", m.purge(bypass))(s); f == none {
					s, f = onFile(name+"/meta", m.purge(bypass))(s)
				}
				result = result.and(f)
			}
		}
		// Files of which none is a backup are an error. An empty tree is not.
		for key, h := range s {
			isFile := strings.HasPrefix(key, "bk/") && !strings.HasSuffix(key, "/")
			if !found && isFile && (h.view() != "" || !m.plain && len(h) > 0) {
				return s, broken
			}
		}
		return s, result
	}
}
