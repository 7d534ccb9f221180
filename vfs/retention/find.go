package retention

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/report"
)

const (
	maxBackups  = 2_000_000
	maxVersions = 10_000_000
)

// Inventory is what one listing found.
type Inventory struct {
	// Root is the URL that was listed.
	Root string `json:"root"`
	// Endpoint is what [vfs.EndpointOf] says of it.
	Endpoint string `json:"endpoint,omitempty"`
	Layout   Layout `json:"layout"`
	// Backups are in no particular order.
	Backups []Backup `json:"backups"`
	Ignored Ignored  `json:"ignored"`
	// ControlFiles counts the ignored files that are in the layout's ControlFolder.
	ControlFiles int64 `json:"controlFiles,omitempty"`
}

// Find lists the backups below root, including the soft-deleted and the
// unfinished. If the listing fails part way, it returns none of it. It refuses
// the tree of a tool that must do its own deleting, with [vfs.ErrManaged].
func Find(ctx context.Context, root vfs.Path, layout Layout, opts ...vfs.SweepOption) (inv Inventory, err error) {
	_, err = start(ctx, op.Retain, root, layout, opts, func(ctx context.Context, j *job) error {
		found, err := j.findForPlan(ctx)
		if err != nil {
			return err
		}
		var texts arena
		inv = found.Inventory
		inv.Backups = slices.Grow(inv.Backups, len(found.all))
		for _, d := range found.all {
			j.seal(&d.Backup, &texts)
			inv.Backups = append(inv.Backups, d.Backup)
		}
		return nil
	})
	return inv, err
}

// listing is an inventory whose backups are in all, ready to be decided in place.
// Until a backup is sealed, its Seen holds its packed entries.
type listing struct {
	Inventory
	all []Decision
	// unclear says why no plan can be made from it. An earlier plan can be applied.
	unclear error
}

// findForPlan lists the backups, with all that a plan needs to know.
func (j *job) findForPlan(ctx context.Context) (listing, error) {
	f, err := j.list(ctx)
	if err != nil {
		return listing{}, err
	}
	found, err := f.finish()
	if err = cmp.Or(err, found.unclear); err != nil {
		return listing{}, err
	}
	found.Endpoint = j.tree.Store.Endpoint()
	return found, j.dateByOrigin(ctx, found.all)
}

func (j *job) list(ctx context.Context) (*finder, error) {
	f := &finder{matcher: j.matcher, root: j.root, maxBackups: maxBackups, maxVersions: maxVersions}
	f.allowManaged = j.AllowManaged || j.tree.AllowManaged
	j.tree.Lister.OnUnreadable = j.passOver
	q := driver.ListRequest{Prefix: j.tree.Prefix, Versions: true}
	err := j.tree.Copies.Aged().Split(ctx, q, j.tree.Budget.Concurrency(), 0, func() func(*history.Chunk) error {
		add := f.newRange()
		return func(c *history.Chunk) error {
			j.tree.Progress()
			if err := j.tree.Lister.Check(c, history.OrderDisputed); err != nil {
				return err
			}
			return add(c.Key[len(q.Prefix):], c)
		}
	})
	if err != nil {
		return nil, err
	}
	if url := j.tree.Copies.Unfinished(); url != "" {
		// Its deleted backups may show as complete, and its complete ones as remnants.
		return nil, errs.Hint(errs.New(vfs.ErrConflict, "the history copy %s is not finished", errs.Quote(url)), "run the copy to its end first")
	}
	return f, nil
}

// finder sorts a listing into backups. Key ranges are listed side by side, and
// one backup's files may be in several.
type finder struct {
	*matcher
	root                     string
	maxBackups, maxVersions  int64
	allowManaged             bool
	backups, versions, named atomic.Int64

	mu     sync.Mutex
	ranges []*keyRange
}

// keyRange is what one lister has found.
type keyRange struct {
	*finder
	first      string
	ignored    Ignored
	control    int64
	strays     []stray
	neighbours []neighbour
	// unclear is that of the listing.
	unclear error
	// onlySwapped is a name whose time parses only with the parts of its date in another order.
	onlySwapped string
	// blocks and then block hold each backup's name and packed entries.
	blocks []string
	block  []byte

	// The backup being read.
	name    string
	matched bool
	packed  []byte
}

// newRange returns the function that takes a range's histories, each with its path below the root.
func (f *finder) newRange() func(rel string, c *history.Chunk) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &keyRange{finder: f}
	f.ranges = append(f.ranges, r)
	return r.add
}

func (r *keyRange) add(rel string, c *history.Chunk) error {
	r.first = cmp.Or(r.first, rel)
	if err := r.notice(rel, c.Key); err != nil {
		return err
	}
	owners, index := r.owners(rel)
	if len(owners) == 1 {
		packed, err := r.packAll(nil, entry{file: index, role: roleData}, c)
		r.strays = append(r.strays, stray{rel: rel, owner: owners[0], packed: string(packed)})
		return err
	}
	// A file that could be the companion of two backups is left alone.
	name, file, ok := r.split(rel)
	ok = ok && len(owners) == 0
	if ok && name != r.name {
		if err := r.flush(); err != nil {
			return err
		}
		r.name = name
		_, _, r.matched = r.parse(name)
		if !r.matched {
			r.noteBadTime(name)
		}
	}
	e := entry{file: file, role: roleForeign}
	if ok = ok && r.matched; ok {
		e.role = r.role(file)
	}
	if e.role != roleForeign {
		if r.unclear == nil {
			r.unclear = r.checkSizes(c)
		}
		var err error
		r.packed, err = r.packAll(r.packed, e, c)
		return err
	}
	if ok && c.First {
		r.packed = r.pack(r.packed, &entry{role: roleForeign})
	}
	if c.First && !isPlaceholder(rel) && !c.Newest.Placeholder {
		if r.ignore(&r.ignored, rel); r.ControlFolder != "" && strings.HasPrefix(rel, r.ControlFolder+"/") {
			r.control++
		}
	}
	return nil
}

// noteBadTime is for a name that is no backup's, perhaps only because of its time.
func (r *keyRange) noteBadTime(name string) {
	if r.time < 0 || !r.re.MatchString(name) {
		return
	}
	r.ignored.BadTime = cmp.Or(r.ignored.BadTime, name)
	for _, other := range r.reorderings {
		if _, ok := r.timeAs(other, name); ok {
			r.onlySwapped = name
		}
	}
}

func (f *finder) checkSizes(c *history.Chunk) error {
	if err := c.DoubtSizes(); err != nil {
		return err
	}
	return nil
}

// packAll appends a chunk's entries, with the file and the role of e.
func (f *finder) packAll(packed []byte, e entry, c *history.Chunk) ([]byte, error) {
	for i := range c.Entries {
		e.Entry = c.Entries[i]
		e.first = c.First && i == 0
		e.misdated = c.Misdated
		e.oldest = c.Whole() && i == len(c.Entries)-1
		packed = f.pack(packed, &e)
	}
	return packed, f.checkLimit(f.versions.Add(int64(len(c.Entries))), f.maxVersions, "versions of backups")
}

// flush ends the backup that was being read.
func (r *keyRange) flush() error {
	if len(r.packed) == 0 {
		return nil
	}
	if len(r.block)+len(r.name)+len(r.packed)+2*binary.MaxVarintLen32 > blockSize {
		r.blocks = append(r.blocks, string(r.block))
		r.block = r.block[:0]
	}
	r.block = append(binary.AppendUvarint(r.block, uint64(len(r.name))), r.name...)
	r.block = append(binary.AppendUvarint(r.block, uint64(len(r.packed))), r.packed...)
	r.packed = r.packed[:0]
	return r.checkLimit(r.backups.Add(1), r.maxBackups, "backups")
}

func (f *finder) checkLimit(n, limit int64, what string) error {
	if n <= limit {
		return nil
	}
	return errs.Hint(errs.Invalid("it holds more than %d %s, the most for one plan", limit, what), "narrow the path or the name pattern")
}

// finish returns the listing with all its backups.
func (f *finder) finish() (listing, error) {
	// Each range is still reading a backup, which it has not counted.
	all := make([]Decision, 0, int(f.backups.Load())+len(f.ranges))
	found, err := f.drain(func(b Backup, _ string) { all = append(all, Decision{Backup: b}) })
	found.all = all
	return found, err
}

// drain joins the ranges, and hands over each backup with the text from which reread
// makes it again. It returns the rest of the listing.
func (f *finder) drain(take func(b Backup, listed string)) (listing, error) {
	found := listing{Inventory: Inventory{Root: f.root, Layout: f.Layout}}
	slices.SortFunc(f.ranges, func(a, b *keyRange) int { return strings.Compare(a.first, b.first) })
	var (
		blocks      []string
		strays      []stray
		neighbours  []neighbour
		onlySwapped string
	)
	for _, r := range f.ranges {
		if err := r.flush(); err != nil {
			return listing{}, err
		}
		blocks = append(append(blocks, r.blocks...), string(r.block))
		examples := append(found.Ignored.Examples, r.ignored.Examples...)
		examples = examples[:min(len(examples), max(maxExamples, f.NameIgnored))]
		found.Ignored = Ignored{found.Ignored.Files + r.ignored.Files, examples, cmp.Or(found.Ignored.BadTime, r.ignored.BadTime)}
		strays = append(strays, r.strays...)
		neighbours = append(neighbours, r.neighbours...)
		found.ControlFiles += r.control
		found.unclear = cmp.Or(found.unclear, r.unclear)
		onlySwapped = cmp.Or(onlySwapped, r.onlySwapped)
	}
	f.ranges = nil
	if name, twice := repeatedName(blocks); twice {
		return listing{}, fmt.Errorf("the store did not list the files of %q together, so its listing cannot be trusted", name)
	}
	needsNames := onlySwapped != "" || len(neighbours) > 0
	var names []string
	var entries []entry
	for name, listed := range f.withCompanions(&found, unblock(blocks), strays) {
		b := Backup{Name: name, Seen: listed}
		entries = f.unpack(entries[:0], listed)
		if !f.read(&found, &b, entries) {
			continue
		}
		take(b, listed)
		if needsNames {
			names = append(names, name)
		}
	}
	found.unclear = cmp.Or(found.unclear, f.checkUnparsed(f.root, onlySwapped, names))
	return found, checkNeighbours(neighbours, names)
}

// unblock yields each backup's name and packed entries. It lets go of each block that it has read.
func unblock(blocks []string) iter.Seq2[string, string] {
	return func(yield func(name, packed string) bool) {
		var name, packed string
		for i := range blocks {
			for r := reader(blocks[i]); r != ""; {
				next := r.take(r.number())
				if next != name && packed != "" {
					if !yield(name, packed) {
						return
					}
					packed = ""
				}
				name = next
				packed += r.take(r.number())
			}
			blocks[i] = ""
		}
		if packed != "" {
			yield(name, packed)
		}
	}
}

func repeatedName(blocks []string) (string, bool) {
	inOrder := true
	var last string
	for name := range unblock(slices.Clone(blocks)) {
		inOrder = inOrder && last <= name
		last = name
	}
	if inOrder {
		return "", false
	}
	seen := map[string]bool{}
	for name := range unblock(slices.Clone(blocks)) {
		if seen[name] {
			return name, true
		}
		seen[name] = true
	}
	return "", false
}

// reread returns a backup that drain has handed over.
func (f *finder) reread(name, listed string) Backup {
	b := Backup{Name: name, Seen: listed}
	f.read(new(listing), &b, f.unpack(make([]entry, 0, 2), listed))
	return b
}

// read fills in a backup, or reports that it is none.
func (f *finder) read(found *listing, b *Backup, entries []entry) bool {
	is := func(r role) func(entry) bool { return func(e entry) bool { return e.role == r } }
	// A folder stays while it holds somebody else's file.
	repack := slices.ContainsFunc(entries, is(roleForeign))
	if repack {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.role >= rolePlaceholder })
	}
	if len(entries) == 0 {
		return false
	}
	taken, group, _ := f.parse(b.Name)
	var zone string
	b.Time, zone = f.inUTC(taken)
	if zone != "" && found.unclear == nil {
		found.unclear = refusal(f.root, report.GuardZone, "set Location to the zone in which the backups were taken",
			"the time zone %s in %q is unknown or has several meanings", zone, b.Name)
	}
	b.Group = unique.Make(group).Value()
	f.describe(b, entries)

	// Without a time in its name or a file that the layout names, a folder is only a
	// neighbour that a wide pattern matches. Such a file goes last, so that the next
	// run still knows the rest.
	if f.time < 0 && len(f.Required) > 0 && !slices.ContainsFunc(entries, is(roleLast)) {
		for i, e := range entries {
			if e.role == roleData && f.required(e.file) {
				entries[i].role = roleLast
				repack = true
			}
		}
		if !slices.ContainsFunc(entries, is(roleLast)) {
			for _, e := range entries {
				if e.first && e.role != rolePlaceholder {
					f.ignore(&found.Ignored, b.Name+"/"+e.file)
				}
			}
			return false
		}
	}
	if repack {
		var packed []byte
		for i := range entries {
			packed = f.pack(packed, &entries[i])
		}
		b.Seen = string(packed)
	}
	return true
}
