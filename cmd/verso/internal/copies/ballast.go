package copies

// newBallast returns heap that is never touched, and so takes no memory. The collector counts
// it, and runs less often. With the small heap of many small copies it would take a fifth of the CPU.
//
// It comes in pieces, because Go clears the whole of one that begins in used pages.
func newBallast(getenv func(string) string) [][]byte {
	if getenv("GOGC") != "" || getenv("GOMEMLIMIT") != "" {
		return nil // the user has tuned the collector
	}
	pieces := make([][]byte, 40)
	for i := range pieces {
		pieces[i] = make([]byte, 1<<20)
	}
	return pieces
}
