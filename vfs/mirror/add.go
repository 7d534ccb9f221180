package mirror

import "maps"

// Add adds the counts of another key range to c.
func (c *Counts) Add(other Counts) {
	c.Overwritten += other.Overwritten
	c.Renamed += other.Renamed
	c.LocksAdded += other.LocksAdded
	c.Extra += other.Extra
	c.Foreign += other.Foreign
	c.Pruned += other.Pruned
	c.Repaired += other.Repaired
	if len(other.Dropped) == 0 {
		return
	}
	dropped := maps.Clone(other.Dropped) // copies of c share the old map
	for name, n := range c.Dropped {
		dropped[name] += n
	}
	c.Dropped = dropped
}

// Add adds the report of another key range of the same sync to r. The sum is Unfinished
// if either is, as a range is that ends while others run. Once all have ended, [Unfinished] tells.
func (r *Report) Add(other Report) {
	r.Report.Add(other.Report)
	r.Counts.Add(other.Counts)
	r.Unfinished = r.Unfinished || other.Unfinished
}
