package copying

import (
	"maps"
	"net/http"
	"slices"
)

// Side is a version's details, and the way in which its store drops what it cannot keep.
type Side struct {
	Details
	Fit func(*Details)
}

// Differences names the properties in which two versions differ, sorted. What one has
// and the other's store cannot keep is no difference.
func Differences(a, b Side) []string {
	names := slices.Concat(a.lackedBy(b), b.lackedBy(a))
	slices.Sort(names)
	return slices.Compact(names)
}

// lackedBy names what other lacks of a copy of s.
func (s Side) lackedBy(other Side) (names []string) {
	// The other's own marks took room when it was written.
	marks := maps.Clone(other.Metadata)
	maps.DeleteFunc(marks, func(name, _ string) bool { return !IsReserved(name) })
	copied := Details{ContentType: s.ContentType, Headers: maps.Clone(s.Headers), Metadata: Remark(s.Metadata, marks), Tags: maps.Clone(s.Tags)}
	other.Fit(&copied)
	if !isDefaultType(copied.ContentType) && copied.ContentType != other.ContentType {
		names = append(names, ContentType)
	}
	for name, value := range copied.Headers {
		if value != "" && !sameHeader(name, value, other.Headers[name]) {
			names = append(names, name)
		}
	}
	for name, value := range s.Metadata {
		_, fits := copied.Metadata[name]
		theirs, has := other.Metadata[name]
		if (fits || has) && !IsReserved(name) && value != theirs {
			names = append(names, Metadata)
		}
	}
	for name, value := range copied.Tags {
		if theirs, has := other.Tags[name]; !has || theirs != value {
			names = append(names, Tags)
		}
	}
	return names
}

// sameHeader allows for a time that a store has written in its own way.
func sameHeader(name, a, b string) bool {
	if name != Expires || a == b {
		return a == b
	}
	first, err := http.ParseTime(a)
	second, otherErr := http.ParseTime(b)
	return err == nil && otherErr == nil && first.Equal(second)
}
