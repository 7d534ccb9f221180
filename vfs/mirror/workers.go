package mirror

import "context"

// tinyFile is the size of a file that arrives together with the reply to its request.
const tinyFile = 64 << 10

// workers calls feed, which hands out the files to work on.
//
// A tiny file waits as long for a disk's flush as for its download. So there are twice as
// many workers for those, and the budget's slots bound their requests.
func (r *run) workers(ctx context.Context, work func(context.Context, file) error, feed func(ctx context.Context, start func(file)) error) error {
	concurrency := r.Budget.Concurrency()
	limit := concurrency
	if concurrency > 1 && r.Dst.Store.IsDisk() && !r.Src.Store.IsDisk() {
		limit *= 2
	}
	if r.Dst.Store.IsDisk() || r.Src.Store.IsDisk() {
		limit = min(limit, workersWithin(maxOpenFiles(), concurrency))
	}
	larger := make(chan struct{}, concurrency)
	return r.WorkersUpTo(ctx, limit, func(ctx context.Context, start func(func() error)) error {
		return feed(ctx, func(f file) {
			start(func() error {
				if !f.inSource() || f.src[0].Size > tinyFile {
					larger <- struct{}{}
					defer func() { <-larger }()
				}
				return work(ctx, f)
			})
		})
	})
}

// workersWithin returns how many workers can wait for a disk without running out of open files.
func workersWithin(openFiles, connections int) int {
	const (
		// perWorker is a file, its folder, and a parent or a source.
		perWorker = 3
		// others is for listings, and for the rest of the program.
		others = 64
	)
	// Few workers do not use all the connections.
	spare := max(openFiles-connections-others, openFiles/4)
	return max(spare/perWorker, 1)
}
