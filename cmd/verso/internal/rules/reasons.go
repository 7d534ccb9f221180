package rules

import (
	"cmp"
	"strconv"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/retention"
)

// reasons words those that need no policy.
var reasons = map[retention.Reason]string{
	retention.KeepNewest:       "the newest complete one",
	retention.KeepSameTime:     "same time as one that stays",
	retention.KeepLastLarge:    "the newer ones are under half its size",
	retention.KeepShrink:       "it shows whether the shrink lasts",
	retention.KeepSmall:        "far smaller, so it does not count",
	retention.KeepEmpty:        "empty, so it does not count",
	retention.KeepDamaged:      "damaged, so it does not count",
	retention.KeepLastGood:     "good, and what would replace it is unchecked",
	retention.KeepNoneGood:     "none in its group passes its check",
	retention.KeepLink:         "a link, so it does not count",
	retention.KeepCompanion:    "it may belong to one that stays",
	retention.KeepFuture:       "dated in the future",
	retention.KeepOnlyCopy:     "soft-deleted, and the only copy",
	retention.KeepNoneComplete: "none in its group is complete",
	retention.KeepNoGrace:      "unfinished or deleted; no --grace",
	retention.KeepInGrace:      "unfinished or deleted; within --grace",
	retention.KeepHiddenByRule: "a lifecycle rule hid it; the policy wants it",
	retention.KeepUnknownAge:   "its age is unknown",
	retention.RemoveExpired:    "no rule keeps it",
	retention.RemoveRemnant:    "the rest of an earlier removal",
	retention.RemoveGraceEnded: "unfinished or deleted; past --grace",
	retention.RemoveIdle:       "its group is idle; past --expire-idle",
}

// Explain says why a backup stays or goes. The rules may be empty, as those of a saved plan are.
func (r *Rules) Explain(reason retention.Reason) string {
	byRule := r.explainRule(reason)
	switch {
	case byRule == "":
		return cmp.Or(reasons[reason], string(reason))
	case !hasRule(&r.Policy):
		return "the rule " + strconv.Quote(string(reason))
	}
	return byRule
}

func (r *Rules) explainRule(reason retention.Reason) string {
	for _, rule := range periodsOf(&r.Policy) {
		switch {
		case rule.name != string(reason):
		case rule.Oldest:
			return "oldest of its " + rule.unit
		default:
			return "newest of its " + rule.unit
		}
	}
	switch reason {
	case retention.KeepLast:
		return "among the last " + ui.Number(r.Policy.Last)
	case retention.KeepWithin:
		return "younger than " + timespec.FormatDuration(r.Policy.Within)
	}
	return ""
}
