package driver

import (
	"context"
	"time"
)

// Link lets anybody who has it read one file, without credentials.
type Link struct {
	URL string
	// VersionID is the version that the link gives. If it is empty, the link gives
	// whatever is current when it is used.
	VersionID string
	// Expires is when the link ends at the latest. It also ends with the
	// credentials that signed it.
	Expires time.Time
}

// Signer is a [Backend] that can make links.
type Signer interface {
	// Sign returns a link for a GET of a version that exists.
	Sign(ctx context.Context, req SignRequest) (Link, error)
}

// SignRequest asks for a link.
type SignRequest struct {
	Key       string
	VersionID string // empty for whatever is current
	// Life is a whole number of seconds, and at most seven days.
	Life time.Duration
}
