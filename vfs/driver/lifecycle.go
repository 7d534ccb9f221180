package driver

import (
	"context"
	"time"
)

// LifecycleReader is a [Backend] that can tell what its store deletes by itself. Without
// it, an audit says that the rules were not checked.
type LifecycleReader interface {
	// Lifecycle returns the bucket's enabled rules. It fails if the caller may not
	// know, and with errors.ErrUnsupported if the store does not tell.
	Lifecycle(ctx context.Context) (Lifecycle, error)
}

// ExpiryReader is a [Backend] that tells a file's reader what the rules hold for that file.
type ExpiryReader interface {
	// ReadExpiry returns the zero value if no rule takes the current version.
	ReadExpiry(ctx context.Context, key string) (Expiry, error)
}

// Expiry is when a rule takes a version. The store may be a day or two late.
type Expiry struct {
	Time time.Time
	Rule string
}

// Lifecycle is what a store does to a bucket's versions unasked.
type Lifecycle struct {
	// Rules are in order of precedence.
	Rules []LifecycleRule
	// Midnight says that a rule's days end at the next midnight UTC.
	Midnight bool
	// CountsCurrent says that a rule's Newer counts the current version too.
	CountsCurrent bool
	// LocksHold says that a locked version stays current, whatever the rules say.
	LocksHold bool
	// SoftDelete is how long the provider can bring back what was deleted for good.
	SoftDelete time.Duration
	// Unknown names an action of the bucket's that Rules leaves out, and that may delete.
	Unknown string
}

// LifecycleRule deletes the versions that meet all its conditions. A zero field is no condition.
// A current version becomes an old one, where the bucket keeps those.
type LifecycleRule struct {
	// Name is what the bucket's owner knows it by.
	Name string
	// Current and Old say which versions it is for.
	Current, Old bool
	// MoveTo is a storage class, to which the rule moves a version instead of deleting it.
	// It is needed only where other rules go by the class, and Classes must not lead back.
	MoveTo string

	// One of each list must match. Prefixes and suffixes are those of the raw key.
	Prefixes, Suffixes, Classes []string
	// All tags must match.
	Tags map[string]string
	// The size must be at least MinSize, and below SizeBelow.
	MinSize, SizeBelow int64

	// Age counts from when a version was written, and OldFor from when it was replaced.
	Age, OldFor time.Duration
	// From is when the rule starts to act.
	From                          time.Time
	WrittenBefore, ReplacedBefore time.Time
	// Newer is how many newer old versions there must be.
	Newer int
	// Unknown names a further condition, which no listing shows.
	Unknown string
}
