package sweep

import (
	"slices"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// Vouched is a file's whole history, newest first, of which some entries may not go.
type Vouched struct {
	Entries []driver.Entry
	// Refusals has, for each entry, nil or the reason why it stays.
	Refusals []error
	// These are as in a history.Chunk.
	Order   history.Order
	Spanned bool
}

// Purge deletes a file's entries, and fails those with a refusal. What hides one of
// those stays with it. A write that has come since the listing is spared, also
// under the null ID. It may be called concurrently.
func (f *Feed) Purge(v Vouched) error {
	p := plan{last: true}
	p.rules = rules{guardNull: true, nameReused: true, unordered: v.Order != history.OrderSure}
	p.rules.amongLive = v.Entries[0].Live() && slices.ContainsFunc(v.Refusals, func(err error) bool { return err != nil })
	if v.Spanned {
		p.rules.recheck = keepHead
	}
	for i, e := range v.Entries {
		head := e.Current || (i == 0 && f.sweep.Lister.Markers)
		p.entries = append(p.entries, entry{Entry: e, position: i, goes: true, head: head, refusal: v.Refusals[i]})
	}
	return f.send(filePlan{p, &file{key: v.Entries[0].Key}})
}
