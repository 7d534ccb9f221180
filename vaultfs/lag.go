package vaultfs

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/retry"
)

// A standby node forwards writes, and answers reads from its own copy, which may lag.
// So each change is remembered for a while, and a read that does not show it is
// repeated. On a server that does not lag, this costs no request.

// lagLimit is how long a change is remembered. After that a read is believed,
// because somebody else may have undone the change.
const lagLimit = 5 * time.Second

// sight is what one read shows of a key.
type sight struct {
	// asked is the number of the one version that was read, or zero if the read
	// shows the latest.
	asked int
	// latest is zero if the key has no version.
	latest   int
	versions map[int]version
	// custom says nothing unless showsCustom is set.
	custom      map[string]string
	showsCustom bool
	// created is the key's time, or one of its versions'. It is zero if there is no key.
	created time.Time
	date    time.Time
}

func (m metadata) sight() sight {
	return sight{latest: m.Current, versions: m.Versions, custom: m.Custom, showsCustom: true, created: m.Created, date: m.date}
}

func (s secret) sight(asked int) sight {
	d := s.Metadata
	return sight{
		asked: asked, latest: d.Number, versions: map[int]version{d.Number: d.version},
		custom: d.Custom, showsCustom: d.Number > 0, created: d.Created, date: s.date,
	}
}

// shows reports whether the sight has version n as v describes it, and not a later
// key's version of that number.
func (s sight) shows(n int, v version) bool { return s.versions[n].Created.Equal(v.Created) }

// ownChange is something that this client has done to a key.
type ownChange struct {
	// subject is what was changed. A later change of it takes this one's place.
	subject string
	// lacks reports whether a sight is from before the change.
	lacks func(sight) bool
	until time.Time
	// written is when the version that the change added was created, if it added one.
	written time.Time
}

const subjectKey, subjectLatest, subjectDeletion = "key", "latest", "deletion"

func wrote(d described) ownChange {
	return ownChange{subject: subjectLatest, written: d.Created, lacks: func(s sight) bool {
		concerned := s.asked == 0 || s.asked == d.Number
		return concerned && s.versions[s.latest].Created.Before(d.Created)
	}}
}

// overtaken is what a refused check-and-set has shown: the latest version is not after.
func overtaken(after int) ownChange {
	return ownChange{subject: "refusal", lacks: func(s sight) bool {
		if s.asked == 0 {
			return s.latest == after
		}
		return s.asked == after+1 && s.latest == 0
	}}
}

// deletedLatest is the soft delete of a version that was created no later than by.
func deletedLatest(by time.Time) ownChange {
	return ownChange{subject: subjectDeletion, lacks: func(s sight) bool {
		v := s.versions[s.latest]
		live := s.latest > 0 && !v.Destroyed && !v.deletedBy(s.date.Add(time.Second))
		return s.asked == 0 && live && !v.Created.After(by)
	}}
}

func undeleted(n int, before version) ownChange {
	return ownChange{subject: subjectDeletion, lacks: func(s sight) bool {
		now := s.versions[n]
		return s.shows(n, before) && !now.Destroyed && now.Deletion.Equal(before.Deletion.Time)
	}}
}

func destroyed(n int, before version) ownChange {
	return ownChange{subject: strconv.Itoa(n), lacks: func(s sight) bool {
		return s.shows(n, before) && !s.versions[n].Destroyed
	}}
}

func patched(changes patch) ownChange {
	return ownChange{subject: "custom", lacks: func(s sight) bool {
		for name, want := range changes {
			got, has := s.custom[name]
			applied := has == (want != nil) && (!has || got == *want)
			if s.showsCustom && !applied {
				return true
			}
		}
		return false
	}}
}

// deletedKey is the delete of the key that m shows.
func deletedKey(m metadata) ownChange {
	newest := m.Created
	if m.Current > 0 {
		newest = m.Versions[m.Current].Created
	}
	return ownChange{subject: subjectKey, lacks: func(s sight) bool {
		return !s.created.IsZero() && !s.created.After(newest)
	}}
}

// ownChanges has the changes of the last lagLimit, by key. The zero value is ready.
type ownChanges struct {
	mu     sync.Mutex
	byKey  map[string][]ownChange
	tidied time.Time
}

func (o *ownChanges) add(key string, c ownChange) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	if o.byKey == nil {
		o.byKey = map[string][]ownChange{}
	}
	if now.Sub(o.tidied) > lagLimit {
		maps.DeleteFunc(o.byKey, func(_ string, all []ownChange) bool { return !slices.ContainsFunc(all, ownChange.recent) })
		o.tidied = now
	}
	kept := slices.DeleteFunc(o.byKey[key], func(old ownChange) bool {
		return !old.recent() || old.subject == c.subject || c.subject == subjectKey
	})
	c.until = now.Add(lagLimit)
	o.byKey[key] = append(kept, c)
}

func (c ownChange) recent() bool { return time.Now().Before(c.until) }

// lastWritten returns when the version that was last written to a key was created, or zero.
func (o *ownChanges) lastWritten(key string) time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range o.byKey[key] {
		if c.subject == subjectLatest {
			return c.written
		}
	}
	return time.Time{}
}

// of returns the changes that a read must show, if it starts now.
func (o *ownChanges) of(key string) []ownChange {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.byKey[key])
}

// namesIn returns the names that a listing of a folder must have, if it starts now.
func (o *ownChanges) namesIn(dir string) []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var names []string
	for key, all := range o.byKey {
		rest, below := strings.CutPrefix(key, dir)
		if below && slices.ContainsFunc(all, func(c ownChange) bool { return c.subject == subjectLatest && c.recent() }) {
			names = append(names, strings.SplitAfterN(rest, "/", 2)[0])
		}
	}
	return names
}

// readKey repeats a read of a key until it shows this client's recent changes.
func (b *backend) readKey(ctx context.Context, key string, read func() (sight, error)) error {
	return untilFresh(ctx, func() (bool, error) {
		changes := b.changes.of(key)
		s, err := read()
		return slices.ContainsFunc(changes, func(c ownChange) bool { return c.recent() && c.lacks(s) }), err
	})
}

func untilFresh(ctx context.Context, read func() (stale bool, err error)) error {
	for tries := 1; ; tries++ {
		stale, err := read()
		if err != nil || !stale {
			return err
		}
		if err := retry.Sleep(ctx, retry.ThrottleBackoff(tries)); err != nil {
			return err
		}
	}
}
