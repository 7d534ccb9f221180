package divide

import (
	"cmp"
	"math"
	"slices"
)

const (
	// usualFanOut stands in for the number of branches at a level that nothing has measured.
	usualFanOut = 8
	// mayGuess is the part of a group that may be a guess, for it to count as measured.
	mayGuess = 0.2
)

// group is one file, or all the keys that start with a prefix.
//
// Keys form a tree that branches by character. Opening a group finds its
// branches. Of a closed group, only the first page is known, and the levels at
// which it branches above that page. Its size is taken to be in proportion to
// that of the opened groups of the same kind.
type group struct {
	// prefix is empty for a file.
	prefix string
	// first is its first key, and a listing that starts after from shows that first.
	first, from string
	// guessed is the part of its size that rests on usualFanOut.
	size, guessed float64

	// unit is the size of a branch at the lowest of its levels.
	unit   float64
	levels int
	// kind is the same for groups whose names and levels look alike.
	kind string

	opened bool
	parts  []*group
	// scales is from the measured groups below it.
	scales scales
}

// files counts the entries of each file.
func files(keys []string) (groups []*group) {
	for i, key := range keys {
		if i == 0 || key != keys[i-1] {
			groups = append(groups, &group{first: key, opened: true})
		}
		groups[len(groups)-1].size++
	}
	return groups
}

func (g *group) leaves(found []*group) []*group {
	if len(g.parts) == 0 && g.first != "" {
		return append(found, g)
	}
	for _, part := range g.parts {
		found = part.leaves(found)
	}
	return found
}

// scales has, for each kind, how many units each measured group holds.
type scales map[string][]float64

// of returns the median, which an untypical group does not move, or zero.
func (s scales) of(kind string) float64 {
	all := s[kind]
	if len(all) == 0 {
		return 0
	}
	slices.Sort(all)
	return (all[(len(all)-1)/2] + all[len(all)/2]) / 2
}

// weigh estimates every size. Each pass settles the kinds of one more level.
func (g *group) weigh() {
	var levels int
	g.walk(func(part, _ *group) {
		part.scales = nil
		levels = max(levels, part.levels)
	})
	g.scales = nil
	for range levels + 2 {
		g.weighBy(nil)
	}
}

// weighBy takes a scale from the nearest groups that have one. above is the scales
// that the pass before found below each ancestor.
func (g *group) weighBy(above []scales) {
	if len(g.parts) == 0 {
		return
	}
	above = append(above, g.scales)
	g.scales = scales{}
	g.guessed = 0
	siblings := scales{}
	for _, part := range g.parts {
		part.weighBy(above)
		if part.measured() {
			siblings[part.kind] = append(siblings[part.kind], part.size/part.unit)
			g.scales[part.kind] = append(g.scales[part.kind], part.size/part.unit)
		}
		for kind, more := range part.scales {
			g.scales[kind] = append(g.scales[kind], more...)
		}
	}
	for _, part := range g.parts {
		if part.opened {
			g.guessed += part.guessed
			continue
		}
		scale := siblings.of(part.kind)
		for i := len(above) - 1; i >= 0 && scale == 0 && g.lends(part); i-- {
			scale = above[i].of(part.kind)
		}
		part.size = part.unit * scale
		part.guessed = 0
		if scale == 0 {
			part.size = part.unit * math.Pow(usualFanOut, float64(part.levels))
			part.guessed = part.size
			g.guessed += part.size
		}
	}
	g.size = total(g.parts)
}

func (g *group) measured() bool { return g.opened && g.unit > 0 && g.guessed <= g.size*mayGuess }

// lends reports whether a part may take its scale from afar. Unless it is lower
// than g, that scale might rest on g's own size.
func (g *group) lends(part *group) bool { return part.levels < g.levels }

// toMeasure returns a typical group of each kind whose size is a guess, unless
// that is both less than little and a small part of the group above it.
func (g *group) toMeasure(little float64) (next []*group) {
	type class struct {
		kind   string
		within *group
	}
	var classes []class
	guesses := map[class][]*group{}
	matters := map[class]bool{}
	begun := map[class]bool{}
	g.walk(func(part, parent *group) {
		c := class{kind: part.kind}
		if !parent.lends(part) {
			c.within = parent
		}
		if part.opened {
			begun[c] = true
		} else if part.guessed > 0 {
			guesses[c] = append(guesses[c], part)
			if len(guesses[c]) == 1 {
				classes = append(classes, c)
			}
			isLargePart := 2*part.size*float64(len(parent.parts)) >= parent.guessed
			if isLargePart && !parent.measured() {
				matters[c] = true
			}
		}
	})
	for _, c := range classes {
		if like := guesses[c]; !begun[c] && (matters[c] || total(like) > little) {
			slices.SortStableFunc(like, func(a, b *group) int { return cmp.Compare(a.unit, b.unit) })
			next = append(next, like[len(like)/2])
		}
	}
	return next
}

// toOpen returns the closed groups that may be more than a share of the tree: by
// their estimate, or because few branches lie above them. A small folder at the
// start of a group can hide a huge one.
func (g *group) toOpen(size, branches float64) (next []*group) {
	var large float64
	for _, part := range g.parts {
		if part.unit > 0 {
			large++
		}
	}
	for _, part := range g.parts {
		if part.opened {
			next = append(next, part.toOpen(size, branches/large)...)
		} else if part.size > size || branches/large > 1 {
			next = append(next, part)
		}
	}
	return next
}

// walk visits every group below g.
func (g *group) walk(visit func(part, parent *group)) {
	for _, part := range g.parts {
		visit(part, g)
		part.walk(visit)
	}
}
