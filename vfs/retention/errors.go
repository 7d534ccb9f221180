package retention

import (
	"errors"
)

var (
	// ErrNoBackups means that the layout matched none of the files that are
	// stored. That is a wrong path or pattern, unless no backup was taken yet.
	ErrNoBackups = errors.New("no backups found")
	// ErrTooMany means that a plan would remove more than the policy's cap allows.
	ErrTooMany = errors.New("too many backups would be removed")
)
