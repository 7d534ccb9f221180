package retention

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/vfs"
)

// Rules is the part of a [Policy] that says for how long a plan's backups are to stay.
// [Apply] holds the bucket's lifecycle rules against it, and finds the periods to check by it.
type Rules struct {
	Last    int           `json:"last,omitempty"`
	Within  time.Duration `json:"within,omitempty"`
	Hourly  Periods       `json:"hourly,omitzero"`
	Daily   Periods       `json:"daily,omitzero"`
	Weekly  Periods       `json:"weekly,omitzero"`
	Monthly Periods       `json:"monthly,omitzero"`
	Yearly  Periods       `json:"yearly,omitzero"`
	// Zone is the name of Policy.Location.
	Zone        string        `json:"zone,omitempty"`
	ExpireIdle  time.Duration `json:"expireIdle,omitempty"`
	AllowShrink bool          `json:"allowShrink,omitempty"`
}

func (p Policy) planRules() Rules {
	r := Rules{
		Last: p.Last, Within: p.Within, Hourly: p.Hourly, Daily: p.Daily, Weekly: p.Weekly, Monthly: p.Monthly, Yearly: p.Yearly,
		ExpireIdle: p.ExpireIdle, AllowShrink: p.AllowShrink,
	}
	if p.Location != nil {
		r.Zone = p.Location.String()
	}
	return r
}

// policy returns as much of its policy as a plan holds.
func (p Plan) policy() Policy {
	r := p.Rules
	policy := Policy{
		Last: r.Last, Within: r.Within, Hourly: r.Hourly, Daily: r.Daily, Weekly: r.Weekly, Monthly: r.Monthly, Yearly: r.Yearly,
		ExpireIdle: r.ExpireIdle, AllowShrink: r.AllowShrink,
	}
	if zone, err := time.LoadLocation(r.Zone); err == nil { // a program's own zone has no such name
		policy.Location = zone
	}
	if p.Locking != nil {
		policy.LockMode = p.Locking.Mode
	}
	return policy
}

// kept returns the backups that stay, with what the plan and the latest checks say of them.
func (r *relisting) kept(checked map[int]*vfs.Verdict) []Decision {
	all := r.decisions(slices.DeleteFunc(r.indices(), r.goes), checked)
	for i := range all {
		d := &all[i]
		was := r.decision(r.index(d.Name))
		d.Reason = was.Reason
		d.OnDemand = was.OnDemand
		d.Verdict = cmp.Or(d.Verdict, was.Verdict)
	}
	return all
}
