package retention

import (
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// CheckEndpoint refuses a plan that was made against another server than root's, where
// the same URL is another bucket. [Apply] does so too. It sends no request.
func (p Plan) CheckEndpoint(root vfs.Path) error {
	here := vfs.EndpointOf(root)
	spell := strings.NewReplacer("127.0.0.1", "localhost").Replace
	if p.Endpoint == "" || spell(p.Endpoint) == spell(here) {
		return nil
	}
	other := errs.Invalid("the plan for %s was made against the endpoint %q, and this run would go to %q", errs.Quote(p.Root), p.Endpoint, here)
	return store.Refuse(report.GuardEndpoint, other, "if both are one store, empty the plan's Endpoint")
}
