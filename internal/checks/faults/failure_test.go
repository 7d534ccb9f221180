package faults

// failure is the kind of an operation's error.
type failure string

const (
	none     failure = "nil"
	notExist failure = "not-exist"
	exists   failure = "exists"
	locked   failure = "locked"
	conflict failure = "conflict"
	invalid  failure = "invalid"
	broken   failure = "another error"
)

// and is the kind of an error for two entries.
func (f failure) and(other failure) failure {
	if f == none || f == locked && other != none || other == conflict {
		return other
	}
	return f
}
