package retention

import (
	"encoding/json"
	"slices"

	"github.com/versofs/versofs/internal/errs"
)

// plainPlan is a Plan without its methods.
type plainPlan Plan

// storedPlan is a plan's JSON. Readers of format 1 skip the fields that they do not
// know, the format among them. So format 2 has its layout under another name:
// they find none, and refuse the plan.
type storedPlan struct {
	Format  int     `json:"format,omitempty"`
	Layout  *Layout `json:"layout,omitempty"`
	Layout2 *Layout `json:"layoutV2,omitempty"`
	*plainPlan
}

// MarshalJSON writes format 1, which every release can apply. A plan with
// companions, nanoseconds or an idle group is written in format 2, which the
// releases that lack those refuse.
func (p Plan) MarshalJSON() ([]byte, error) {
	stored := storedPlan{Layout: &p.Layout, plainPlan: (*plainPlan)(&p)}
	if len(p.Layout.Companions) > 0 || p.Layout.TimeFormat == UnixNanos || slices.ContainsFunc(p.Decisions, func(d Decision) bool { return d.Idle }) {
		stored.Format, stored.Layout, stored.Layout2 = 2, nil, &p.Layout
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads formats 1 and 2. Any other is an error that matches fs.ErrInvalid.
func (p *Plan) UnmarshalJSON(text []byte) error {
	var plan Plan
	stored := storedPlan{Format: 1, plainPlan: (*plainPlan)(&plan)}
	// A later format may have changed a field's type, so it is the better complaint.
	err := json.Unmarshal(text, &stored)
	layout, known := map[int]*Layout{1: stored.Layout, 2: stored.Layout2}[stored.Format]
	switch {
	case !known:
		return errs.Invalid("the plan has format %d, and this release reads only formats 1 and 2", stored.Format)
	case err != nil:
		return err
	case layout != nil:
		plan.Layout = *layout
	}
	*p = plan
	return nil
}
