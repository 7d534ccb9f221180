package history

import "slices"

const idGeneration = 4096

// idSet remembers a file's version IDs in bounded memory: the first ones, where
// a replay starts, and the latest ones, which a repeated page holds.
type idSet struct {
	few            [4]string // most histories are short, and need no map
	count          int
	early          map[string]bool
	recent, before map[string]bool
	forgot         bool
}

func (s *idSet) add(id string) {
	s.count++
	switch {
	case s.count <= len(s.few):
		s.few[s.count-1] = id
	case s.count <= idGeneration:
		if s.early == nil {
			s.early = map[string]bool{}
		}
		s.early[id] = true
	default:
		if s.recent == nil || len(s.recent) == idGeneration {
			s.forgot = s.before != nil
			s.before = s.recent
			s.recent = make(map[string]bool, idGeneration)
		}
		s.recent[id] = true
	}
}

func (s *idSet) isEarly(id string) bool { return slices.Contains(s.few[:], id) || s.early[id] }

func (s *idSet) has(id string) bool { return s.isEarly(id) || s.recent[id] || s.before[id] }

// forgetsAfter reports whether IDs that followed id are no longer known.
func (s *idSet) forgetsAfter(id string) bool { return s.forgot && s.isEarly(id) }
