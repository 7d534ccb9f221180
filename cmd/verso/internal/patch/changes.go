package patch

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// change replaces the old lines from Start to End with the new ones from ReplStart to ReplEnd.
type change = lcs.Diff

// match is a line's index in the old text, and in the new.
type match struct{ before, after int }

// changes searches only between anchors, because package lcs gives up after about
// a hundred changes, and then replaces most of what it was given.
func changes(before, after []string) (all []change) {
	a, b, kinds := number(before, after)
	var from match
	for _, to := range append(anchors(a, b, kinds), match{len(a), len(b)}) {
		if old, now := a[from.before:to.before], b[from.after:to.after]; !slices.Equal(old, now) {
			for _, c := range lcs.DiffRunes(old, now) {
				all = append(all, change{
					Start: from.before + c.Start, End: from.before + c.End,
					ReplStart: from.after + c.ReplStart, ReplEnd: from.after + c.ReplEnd,
				})
			}
		}
		from = match{to.before + 1, to.after + 1}
	}
	return all
}

// number gives equal lines one number, below kinds.
func number(before, after []string) (a, b []rune, kinds int) {
	known := map[string]rune{}
	numbers := func(lines []string) []rune {
		all := make([]rune, len(lines))
		for i, line := range lines {
			n, ok := known[line]
			if !ok {
				n = rune(len(known))
				known[line] = n
			}
			all[i] = n
		}
		return all
	}
	a = numbers(before)
	b = numbers(after)
	return a, b, len(known)
}

// anchors returns the longest series of lines that each text has once, and in the same order.
func anchors(a, b []rune, kinds int) []match {
	seen := make([]struct{ inA, inB, placeInB int }, kinds)
	for _, line := range a {
		seen[line].inA++
	}
	for i, line := range b {
		seen[line].inB++
		seen[line].placeInB = i
	}
	var unique []match
	for i, line := range a {
		if s := seen[line]; s.inA == 1 && s.inB == 1 {
			unique = append(unique, match{i, s.placeInB})
		}
	}
	return longestRising(unique)
}

// longestRising is patience sorting, by the place in the new text.
func longestRising(matches []match) []match {
	var ends []int // ends[n] is the match that best ends a series of n+1
	previous := make([]int, len(matches))
	for i, m := range matches {
		n, _ := slices.BinarySearchFunc(ends, m.after, func(end, place int) int { return matches[end].after - place })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	if len(ends) == 0 {
		return nil
	}
	series := make([]match, len(ends))
	i := ends[len(ends)-1]
	for n := range slices.Backward(series) {
		series[n] = matches[i]
		i = previous[i]
	}
	return series
}
