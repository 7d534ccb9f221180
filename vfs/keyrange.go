package vfs

// WithKeyRange limits an operation on a tree to the files whose names below its
// path sort after the first bound, up to and including the second. An empty
// bound is no bound. Ranges that share their bounds divide a tree with no gap or
// overlap, and never divide a file's history. [SplitTree] finds such bounds.
//
// Only the range is listed, where the store can start a listing at a key. A range
// that can hold no name is an error, and so is a range for one file.
func WithKeyRange(after, upTo string) SweepOption {
	return func(o *sweepOptions) {
		r := &o.KeyRange
		r.After = max(r.After, after)
		if r.UpTo == "" || (upTo != "" && upTo < r.UpTo) {
			r.UpTo = upTo
		}
	}
}
