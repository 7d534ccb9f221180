package timeline

import "time"

// NextChange is when the file was first changed after the time for which Found was
// looked for with WrittenBy. It is zero if it has not been, or the store does not tell.
func (t Timeline) NextChange(at time.Time) time.Time {
	if t.Found.Replaced.After(at) {
		return earlier(t.next, t.Found.Replaced)
	}
	return t.next
}

// LastChange is when the file was last written or deleted. It is zero if the store does not tell.
func (t Timeline) LastChange(markers bool) time.Time {
	if markers || t.Head.Current {
		return t.Head.ModTime
	}
	return t.DeletedAt
}

// earlier passes over a time that is zero.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
