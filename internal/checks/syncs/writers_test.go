package syncs

import (
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

var names = []string{"a", "b", "dir/c"}

// moment is what readers saw of the source at a time.
type moment struct {
	at    time.Time
	files stores.State
}

// pickContent has few choices, most of one size, so that files come back to earlier bytes.
func (s *schedule) pickContent(dice *rand.Rand, name string) string {
	if s.large && name == names[0] {
		return strings.Repeat("x", faulty.PartSize) + faulty.Pick(dice, "one", "two")
	}
	return faulty.Pick(dice, name+":one", name+":two", name+":six", name+":one", name+":two", name+":longer", "", missing, missing)
}

// write is another program's write or delete.
func (s *schedule) write(dice *rand.Rand, t *tree, name, data string) {
	switch key := t.key(name); {
	case s.problem != "":
		return // the dumps are to show it
	case data == missing && content(t.now[name]) == missing && dice.IntN(4) > 0:
		return
	case data == missing:
		t.Remove(key)
	case t.Upload != nil:
		t.Upload(key, data, stores.Form{FirstPart: s.firstPart, KMS: dice.IntN(4) == 0, Checksum: dice.IntN(2) == 0})
	default:
		t.Put(key, data, vfs.Lock{})
	}
	was := t.look()
	s.copied = false
	s.gate.Logf("  a writer: the %s's %q is %v", t.side, name, t.now[name])
	if t == s.dst {
		s.foreign[name] = true
		s.unrecorded = true
	} else {
		s.had[version{name, data}] = true
		s.lossy[name] = s.lossy[name] || len(notIn(was[name], t.now[name])) > 0
	}
	if s.watch != nil {
		s.watch.noteWrite(s, t, name)
	}
}

// pickSide leaves most targets of history copies alone, since a copy refuses a file with writes of its own.
func (s *schedule) pickSide(dice *rand.Rand) *tree {
	if n := dice.IntN(12); n == 0 || n < 4 && !s.histories {
		return s.dst
	}
	return s.src
}

// live writes a few times, and then lets a moment pass.
func (s *schedule) live(dice *rand.Rand, writes int) {
	for range writes {
		time.Sleep(faulty.Pick(dice, time.Millisecond, time.Millisecond, time.Second, time.Hour))
		name := faulty.Pick(dice, names...)
		s.gate.Between(func() { s.write(dice, s.pickSide(dice), name, s.pickContent(dice, name)) })
	}
	time.Sleep(time.Millisecond)
}

// remember notes the present for a view, well apart from any write.
func (s *schedule) remember() {
	time.Sleep(2 * time.Second)
	s.past = append(s.past, moment{time.Now(), maps.Clone(s.src.now)})
	time.Sleep(2 * time.Second)
}

// intrude writes just before a request is served, mostly to the file that it names.
func (s *schedule) intrude(dice *rand.Rand, before *faulty.Request) {
	name := faulty.Pick(dice, names...)
	for _, named := range names {
		if strings.HasSuffix(before.Key, "/"+named) && dice.IntN(4) > 0 {
			name = named
		}
	}
	s.write(dice, s.pickSide(dice), name, s.pickContent(dice, name))
}

// rollBack gives the source's files their earlier bytes again.
func (s *schedule) rollBack(to stores.State) {
	for _, name := range names {
		if data := content(to[name]); data != content(s.src.now[name]) {
			s.write(s.dice, s.src, name, data)
		}
	}
}
