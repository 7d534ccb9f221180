package s3test

import "maps"

// Counts is the work that a server was asked to do.
type Counts struct {
	Requests map[string]int // by Request.Op, refused ones too
	Listed   int            // entries and common prefixes in listings
	Deleted  int            // entries of deletes that succeeded
}

// Total is the number of requests of every kind.
func (c Counts) Total() int {
	total := 0
	for _, n := range c.Requests {
		total += n
	}
	return total
}

// Counts returns the counts since the start or the last ResetCounts.
func (s *Server) Counts() Counts {
	s.controlMu.Lock()
	defer s.controlMu.Unlock()
	c := s.counts
	c.Requests = maps.Clone(c.Requests)
	return c
}

// ResetCounts sets every count to zero.
func (s *Server) ResetCounts() { s.count(func(c *Counts) { *c = Counts{} }) }

func (s *Server) count(change func(*Counts)) {
	s.controlMu.Lock()
	defer s.controlMu.Unlock()
	if s.counts.Requests == nil {
		s.counts.Requests = map[string]int{}
	}
	change(&s.counts)
}
