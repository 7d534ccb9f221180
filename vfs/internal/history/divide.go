package history

import (
	"context"
	"slices"
)

// Division has the fields of vfs.Split that a lister knows.
type Division struct {
	Bounds          []string
	Entries, Listed int64
}

// Divide finds the bounds of n ranges of the names below prefix.
func (l *Lister) Divide(ctx context.Context, prefix string, n int) (d Division, err error) {
	var names []string
	err = l.Pages(ctx, Query{Prefix: prefix, Versions: true}, func(page Page) (bool, error) {
		for _, e := range page.Entries {
			names = append(names, e.Key[len(prefix):])
		}
		return true, nil
	})
	slices.Sort(names)
	d.Bounds, d.Entries, d.Listed = []string{}, int64(len(names)), int64(len(names))
	last := ""
	for i := 1; i < n; i++ {
		if len(names) > 0 && names[i*len(names)/n] > last {
			last = names[i*len(names)/n]
		} else {
			last += "0"
		}
		d.Bounds = append(d.Bounds, last)
	}
	return d, err
}
