package join

// Rename sorts the files in under other names. Their entries keep their keys.
func (l *Listing) Rename(rename func(name string) string) error {
	renamed := &Listing{limit: l.limit}
	c := l.Cursor()
	for name, more := c.peek(); more && c.Err() == nil; name, more = c.peek() {
		f := c.Find(name)
		f.Name = rename(name)
		if err := renamed.add(f); err != nil {
			renamed.Close()
			return err
		}
	}
	renamed.sort()
	l.Replace(renamed)
	return c.Err()
}

// Replace makes l the other listing, which is not to be used or closed after that.
func (l *Listing) Replace(other *Listing) {
	l.Close()
	l.held = other.held
	l.entries = other.entries
	l.spill = other.spill
	l.ends = other.ends
	l.counts = other.counts
}
