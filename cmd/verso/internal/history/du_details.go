package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// largestFolders is how many folders du shows unasked.
const largestFolders = 20

// measured is the details of du, or of a sum of its shards.
type measured struct {
	// Entries is filled only from a shard's log.
	Entries []folderEntry `json:"entries,omitempty"`
	Usage   *usage        `json:"usage,omitempty"`

	all vfs.Usage
	// tree gives the folders' URLs. In a sum, urls has them.
	tree cli.Target
	urls map[string]string
	list bool
	// rows is the folders that are shown, largest first, and rest the sum of the others.
	rows       []vfs.FolderUsage
	rest       *vfs.Footprint
	totalsOnly bool
	// empty takes the place of the table.
	empty string
	// foldersLost says that a shard's log lacks some of its entries.
	foldersLost bool

	recent, freeDeleted, freeOld string
}

// folderEntry is a folder among the entries of the JSON.
type folderEntry struct {
	result.Entry
	vfs.Footprint
}

// usage is what a tree stores.
type usage struct {
	Versioned bool `json:"versioned"`
	vfs.Footprint
	HiddenBytes int64         `json:"hiddenBytes"`
	Rest        vfs.Footprint `json:"rest,omitzero"`
	FirstHidden time.Time     `json:"firstHidden,omitzero"`
	LastHidden  time.Time     `json:"lastHidden,omitzero"`
	Uploads     *uploads      `json:"uploads,omitempty"`
	FreeWith    string        `json:"freeWith,omitempty"`
}

// set works out all that is shown of u.
func (d *measured) set(u vfs.Usage) {
	d.all = u
	d.Usage = &usage{
		Versioned:   u.Versioned,
		Footprint:   u.Total,
		HiddenBytes: u.Total.HiddenBytes(),
		Rest:        u.Rest,
		FirstHidden: u.FirstHidden.UTC(),
		LastHidden:  u.LastHidden.UTC(),
	}
	d.rows = slices.Clone(u.Folders)
	slices.SortStableFunc(d.rows, func(a, b vfs.FolderUsage) int { return cmp.Compare(stored(b.Footprint), stored(a.Footprint)) })
	if u.Rest != (vfs.Footprint{}) {
		d.rest = &u.Rest
	}
	if d.list || len(d.rows) <= largestFolders {
		return
	}
	d.rest = &u.Rest
	for _, f := range d.rows[largestFolders:] {
		d.rest.Live = sumSizes(d.rest.Live, f.Live)
		d.rest.Old = sumSizes(d.rest.Old, f.Old)
		d.rest.Deleted = sumSizes(d.rest.Deleted, f.Deleted)
	}
	d.rows = d.rows[:largestFolders]
}

func stored(f vfs.Footprint) int64 { return f.Live.Bytes + f.HiddenBytes() }

func sumSizes(a, b vfs.Tally) vfs.Tally {
	return vfs.Tally{Bytes: a.Bytes + b.Bytes, Unsized: a.Unsized + b.Unsized}
}

// Add leaves out a shard that has not measured all of its range.
func (d *measured) Add(part *result.Result) {
	other, ok := part.Details.(*measured)
	if !ok || other.Usage == nil || part.ExitStatus != result.ExitDone {
		return
	}
	u := other.Usage
	logged := vfs.Usage{Versioned: u.Versioned, Rest: u.Rest, FirstHidden: u.FirstHidden, LastHidden: u.LastHidden}
	urls := map[string]string{}
	for _, f := range other.Entries {
		logged.Folders = append(logged.Folders, vfs.FolderUsage{Name: f.Name, Footprint: f.Footprint})
		urls[f.Name] = f.URL
	}
	var shard vfs.Usage
	shard.Add(logged) // which works out the total
	if shard.Total != u.Footprint {
		d.foldersLost = true
		shard.Folders = nil
		shard.Rest = u.Footprint
	}
	d.all.Add(shard)
	d.Usage = cmp.Or(d.Usage, new(usage))
	d.Usage.Uploads = d.Usage.Uploads.plus(u.Uploads)
	// Only the folders that the sum still names need their URLs.
	maps.Copy(urls, d.urls)
	d.urls = map[string]string{}
	for _, f := range d.all.Folders {
		d.urls[f.Name] = urls[f.Name]
	}
}

func (d *measured) Conclude(sum *result.Result, list bool) error {
	u := d.all
	if d.foldersLost {
		// A folder that spans shards would show too little.
		u.Folders = nil
		u.Rest = u.Total
		sum.Note("logs-cut", "the logs lack some of du's folders, so only the totals are shown; with a selector, kubectl logs needs --tail=-1.")
	}
	added := cmp.Or(d.Usage, new(usage))
	d.list = list
	d.set(u)
	d.Usage.Uploads = added.Uploads
	d.totalsOnly = len(u.Folders) == 0
	return nil
}
