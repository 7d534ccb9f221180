package pool

import "golang.org/x/sync/errgroup"

// InOrder calls do with each index below n, with at most atOnce calls under way, and gives
// each result to take, on the caller's goroutine. While one task has not ended, only
// about ahead later ones begin, which bounds the results that are held.
func InOrder[T any](n, atOnce, ahead int, do func(i int) T, take func(i int, result T)) {
	turns := make(chan chan T, ahead)
	var g errgroup.Group
	g.SetLimit(atOnce)
	go func() {
		defer close(turns)
		for i := range n {
			turn := make(chan T, 1)
			turns <- turn
			g.Go(func() error {
				turn <- do(i)
				return nil
			})
		}
	}()
	next := 0
	for turn := range turns {
		take(next, <-turn)
		next++
	}
	_ = g.Wait() // no task has an error
}
