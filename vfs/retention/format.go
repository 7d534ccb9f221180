package retention

import (
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

// The second format adds companions, nanoseconds and idle groups to the first, and the
// third verdicts, promised formats, rules and locks.
const latestFormat = 3

// Validate refuses a stored plan whose format or layout this release does not
// know, as [Apply] does. The error matches fs.ErrInvalid.
func (p Plan) Validate() error {
	if p.Format < 0 || p.Format > latestFormat {
		return errs.Invalid("the plan has format %d, and this release reads only formats 1 to %d", p.Format, latestFormat)
	}
	if l := p.Locking; l != nil && l.Mode != vfs.Governance && l.Mode != vfs.Compliance {
		return errs.Invalid("the plan has the lock mode %q", l.Mode)
	}
	return p.Layout.Validate()
}
