package faults

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

// model says what each operation makes of a file. It knows the documented
// behaviour and the providers' rules, and nothing of pages, batches or retries.
type model struct {
	faulty.Setup
	// versioning is whether it is on now, and wasVersioned whether it has ever been set.
	versioning, wasVersioned bool
}

// rule is what an operation does to one file, and expectation what it does to a store.
type (
	rule        func(stores.History) (stores.History, failure)
	expectation func(stores.State) (stores.State, failure)
)

func (m *model) markers() bool { return m.Backend == "s3" || m.Backend == "memfs" }

// where applies a rule to the files that have one of the keys.
func where(s stores.State, keys []string, r rule) (stores.State, failure) {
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
	return func(s stores.State) (stores.State, failure) { return where(s, []string{key}, r) }
}

func onTree(tree string, r rule) expectation {
	return func(s stores.State) (stores.State, failure) { return where(s, below(s, tree), r) }
}

func below(s stores.State, tree string) []string {
	return slices.DeleteFunc(stores.KeysOf(s), func(key string) bool { return !strings.HasPrefix(key, tree+"/") })
}

// stored makes a rule fail where nothing is stored.
func (m *model) stored(r rule) rule {
	return func(h stores.History) (stores.History, failure) {
		if len(h) == 0 || m.Plain && h.View() == "" {
			return h, notExist
		}
		return r(h)
	}
}

// retire makes way for a write or a delete: the current entry becomes history, or is destroyed.
func (m *model) retire(h stores.History) stores.History {
	h = h.Without(func(e stores.Entry) bool {
		if m.Backend == "gcs" {
			return !m.versioning && e.Current
		}
		return !m.versioning && e.Null()
	})
	if len(h) > 0 {
		h[0].Current = false
	}
	return h
}

func (m *model) push(h stores.History, e stores.Entry) stores.History {
	if e.Current, e.Written = true, time.Now(); !m.versioning && m.Backend != "gcs" {
		e.ID = vfs.NullVersion
	}
	return append(stores.History{e}, m.retire(h)...)
}

func (m *model) write(data string) rule {
	return func(h stores.History) (stores.History, failure) { return m.push(h, stores.Entry{Data: data}), none }
}

func (m *model) create(data string) rule {
	return func(h stores.History) (stores.History, failure) {
		if h.View() != "" {
			return h, exists
		}
		return m.write(data)(h)
	}
}

func (m *model) remove(h stores.History) (stores.History, failure) {
	switch {
	case m.markers() && m.wasVersioned:
		return m.push(h, stores.Entry{Marker: true}), none
	case h.View() == "":
		return h, none
	case m.Backend == "azure" && h[0].Locked(false):
		return h, locked
	case h[len(h)-1].Snapshot:
		return h, conflict
	}
	return m.retire(h), none
}

func (m *model) removeIfLive(h stores.History) (stores.History, failure) {
	if h.View() == "" {
		return h, none
	}
	return m.remove(h)
}

// destroy deletes the unlocked versions that goes selects. A selected marker or
// current entry follows only if nothing older stays.
func destroy(h stores.History, bypass bool, goes func(stores.Entry) bool) (stores.History, failure) {
	var left stores.History
	result := none
	for _, e := range slices.Backward(h) {
		switch {
		case !goes(e), (e.Marker || e.Current) && len(left) > 0:
		case e.Locked(bypass):
			result = locked
		default:
			continue
		}
		left = slices.Insert(left, 0, e)
	}
	return left, result
}

func (m *model) purge(bypass bool) rule {
	if m.Plain {
		return m.removeIfLive
	}
	return func(h stores.History) (stores.History, failure) {
		return destroy(h, bypass, func(stores.Entry) bool { return true })
	}
}

func (m *model) purgeDeleted(atLeast time.Duration, bypass bool) rule {
	return func(h stores.History) (stores.History, failure) {
		if h.View() != "" {
			return h, none
		}
		if due, f := reached(atLeast, h[0], h.DeletedAt()); !due {
			return h, f
		}
		return m.purge(bypass)(h)
	}
}

// reached reports whether e has been hidden for an age. Without a date that is
// a failure, unless e itself is younger.
func reached(age time.Duration, e stores.Entry, hidden time.Time) (bool, failure) {
	if age > 0 && hidden.IsZero() {
		if time.Since(e.Written) < age {
			return false, none
		}
		return false, broken
	}
	return time.Since(hidden) >= age, none
}

// noonZone has its noon when a schedule starts, so that retries cross no midnight.
var noonZone = time.FixedZone("noon", 12*60*60)

// oneADay returns the tags of the versions that a daily rule keeps, the newest among them.
func oneADay(h stores.History, rule vfs.Periods) map[string]bool {
	chosen, stays := map[int]string{}, map[string]bool{}
	for _, e := range h.Without(func(e stores.Entry) bool { return e.Marker || e.Snapshot }) {
		date := e.Written.In(noonZone).YearDay()
		if _, seen := chosen[date]; seen && rule.Oldest || !seen && len(chosen) < rule.Count {
			stays[e.Tag] = len(chosen) == 0
			chosen[date] = e.Tag
		}
	}
	for _, tag := range chosen {
		stays[tag] = true
	}
	return stays
}

func (m *model) prune(p vfs.PrunePolicy, bypass bool) rule {
	return func(h stores.History) (stores.History, failure) {
		if m.Plain {
			return h, none
		}
		expired, older, versions, daily := map[string]bool{}, 0, 0, oneADay(h, p.Daily)
		result := none
		for i, e := range h {
			if !e.Marker && !e.Snapshot {
				versions++
			}
			if !e.Marker && !e.Current && !e.Snapshot {
				older++
				if older > p.Keep && versions > p.Last && !daily[e.Tag] {
					due, f := reached(p.KeepFor, e, h.ReplacedAt(i))
					expired[e.Tag] = due
					result = result.and(f)
				}
			}
		}
		left, f := destroy(h, bypass, func(e stores.Entry) bool { return e.Marker || expired[e.Tag] })
		return left, result.and(f)
	}
}

func (m *model) removeVersion(id string, bypass bool) rule {
	return func(h stores.History) (stores.History, failure) {
		isIt := func(e stores.Entry) bool { return e.ID == id }
		switch i := slices.IndexFunc(h, isIt); {
		case i < 0:
			return h, notExist
		case h[i].Current && len(h) > 1:
			return h, conflict
		case h[i].Locked(bypass):
			return h, locked
		}
		return h.Without(isIt), none
	}
}

func (m *model) setLock(tag string, lock vfs.Lock) rule {
	return func(h stores.History) (stores.History, failure) {
		h = slices.Clone(h)
		h[slices.IndexFunc(h, func(e stores.Entry) bool { return e.Tag == tag })].Lock = lock
		return h, none
	}
}

// keepLast is backup retention. A backup is complete if both its files can be
// read; one that has only lost its data is the rest of an earlier removal. So
// is a lone old version of the last file, as Azure deletes that in two steps.
func (m *model) keepLast(n int, bypass, seesLocks bool) expectation {
	return func(s stores.State) (stores.State, failure) {
		complete, found, result := 0, false, none
		for _, name := range slices.Backward(backupNames) {
			data, meta := s[name+"/data"], s[name+"/meta"]
			found = found || data.View()+meta.View() != "" || !m.Plain && len(data)+len(meta) > 0
			switch {
			case meta.View() == "" && (m.Backend != "azure" || m.Plain || len(meta) != 1 || len(data) > 0):
			case complete < n:
				if data.View() != "" && meta.View() != "" {
					complete++
				}
			case seesLocks && slices.ContainsFunc(slices.Concat(data, meta), func(e stores.Entry) bool { return e.Locked(bypass) }):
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
			if !found && isFile && (h.View() != "" || !m.Plain && len(h) > 0) {
				return s, broken
			}
		}
		return s, result
	}
}
