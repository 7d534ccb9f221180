package retention

// decided is the backups of a [Run]. They become its result in place.
type decided struct {
	*job
	all    []Decision
	sealed []bool
	texts  arena
}

func (d *decided) count() int          { return len(d.all) }
func (d *decided) goes(i int) bool     { return d.all[i].Remove }
func (d *decided) listed(i int) Backup { return d.all[i].Backup }

// release lets the listing shrink as the work goes on. The check of the lifecycle rules
// still needs the entries of what was soft-deleted.
func (d *decided) release(i int) {
	if !d.all[i].isHidden() {
		d.finish(i, true)
	}
}

// finish makes a backup fit for the caller, unless it is so already.
func (d *decided) finish(i int, removed bool) {
	if d.sealed[i] {
		return
	}
	d.sealed[i] = true
	if removed && !d.tree.DryRun {
		d.all[i].Seen = "" // no version is left to record
	}
	d.seal(&d.all[i].Backup, &d.texts)
}
