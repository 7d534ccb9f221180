package retention

import "github.com/versofs/versofs/internal/errs"

// latestFormat adds companions, nanoseconds and idle groups to the first.
const latestFormat = 2

// Validate refuses a stored plan whose format or layout this release does not
// know, as [Apply] does. The error matches fs.ErrInvalid.
func (p Plan) Validate() error {
	if p.Format < 0 || p.Format > latestFormat {
		return errs.Invalid("the plan has format %d, and this release reads only formats 1 to %d", p.Format, latestFormat)
	}
	return p.Layout.Validate()
}
