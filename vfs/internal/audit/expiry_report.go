package audit

import (
	"cmp"
	"errors"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/lifecycle"
	"github.com/versofs/versofs/vfs/report"
)

// subject is a kind of file that rules must leave alone.
type subject struct {
	code report.Code
	noun string
	// early says what is wrong with a rule's taking it.
	early, remedy string
}

var (
	backupSubject = subject{report.CodeBackupExpiry, "backup", " before the policy lets go",
		"Narrow the rule's filter, or make it outlast the policy. No other rule can exempt a file from it."}
	controlSubject = subject{report.CodeControlExpiry, "control file", "",
		"Narrow the rule's filter. Without its control files, a tool can start an empty cluster in place of the old one."}
	recordSubject = subject{report.CodeRecordExpiry, "record file", " of a history copy",
		"Narrow the rule's filter. Without its record, a history copy loses its original times."}
)

// reportExpiry words the fates of one kind of file. unseen counts those that have none.
func (a *auditor) reportExpiry(s subject, needs []need, unseen int) {
	taken := map[string]bool{}
	doubted := map[string]bool{}
	var worst *need
	var doubt error
	for i := range needs {
		switch n := &needs[i]; {
		case n.doubt != nil:
			doubted[n.owner] = true
			if doubt == nil || errors.Is(doubt, errNotAsked) {
				doubt = n.doubt
			}
		case n.endsEarly():
			taken[n.owner] = true
			if worst == nil || n.isWorse(worst) {
				worst = n
			}
		}
	}
	unknown := len(doubted) + unseen
	switch {
	case worst != nil:
		a.reportTaken(s, worst, len(taken), unknown > 0)
	case unknown > 0:
		f := a.unchecked(s.code, "It is not known whether a rule takes "+counted(unknown, s.noun), cmp.Or(doubt, errNotAsked))
		f.Count = int64(unknown)
	case len(needs) > 0:
		a.add(report.LevelFine, s.code, "No lifecycle rule takes a %s%s.", s.noun, s.early)
	}
}

func (n *need) isCertain() bool { return n.Ends.Time.Before(n.Until) }

// isWorse puts what is certain first, and then what is soonest.
func (n *need) isWorse(other *need) bool {
	if n.isCertain() != other.isCertain() {
		return n.isCertain()
	}
	return cmp.Or(n.Ends.Time.Compare(other.Ends.Time), cmp.Compare(n.owner, other.owner)) < 0
}

func (a *auditor) reportTaken(s subject, worst *need, count int, mayBeMore bool) {
	many := counted(count, s.noun)
	if mayBeMore {
		many = "at least " + many
	}
	f := a.add(report.LevelDanger, s.code, "Lifecycle rules will take %s%s: %s takes %s %s%s.%s",
		many, s.early, ruleNamed(worst.Ends.Rule), errs.Quote(worst.owner), a.when(worst.Ends.Time), a.promised(s, worst), a.afterwards(worst.Fate))
	f.Remedy = s.remedy
	f.Count = int64(count)
	f.Example = worst.owner
	f.Rule = worst.Ends.Rule
	f.Time = worst.Ends.Time.UTC()
	f.Certain = worst.isCertain()
}

func (a *auditor) promised(s subject, n *need) string {
	switch {
	case s != backupSubject:
		return ""
	case !n.Until.Before(lifecycle.Never):
		return ", and the policy keeps it for good"
	case n.isCertain() && n.ByPace:
		return ", and even at twice the present pace of backups the policy keeps it until " + date(n.Until)
	case n.isCertain():
		return ", and the policy keeps it until at least " + date(n.Until)
	}
	return ", and at the present pace of backups the policy keeps it until " + date(n.Likely)
}

func (a *auditor) afterwards(fate lifecycle.Fate) string {
	switch gone := fate.Gone.Time; {
	case gone.IsZero():
		return ""
	case gone.Equal(fate.Ends.Time):
		return " That is for good."
	case a.rules.Unknown != "":
		return " That may be for good, since a rule uses " + a.rules.Unknown + "."
	case gone.Before(lifecycle.Never):
		return " It can be undeleted until " + date(gone) + "."
	}
	return " It can be undeleted, but until then no program finds it."
}

// reportLastBackup is for rules that suit the policy. Unlike it, they go on when backups stop.
func (a *auditor) reportLastBackup(needs []need) {
	if slices.ContainsFunc(needs, func(n need) bool { return n.doubt == nil && n.endsEarly() }) {
		return
	}
	newest := map[string]bool{}
	for _, group := range a.backups.Kept {
		newest[group[len(group)-1].Name] = true
	}
	var first earliest
	for _, n := range needs {
		if newest[n.owner] && n.doubt == nil {
			first.add(n.owner, n.Ends)
		}
	}
	if first.count == 0 {
		return
	}
	f := a.add(report.LevelAdvice, report.CodeLastBackup, "If backups stop, %s takes the last one, %s, %s.", ruleNamed(first.Rule), errs.Quote(first.key), a.when(first.Time))
	f.Remedy = "Alert on the age of the newest backup, or leave all deleting to the policy, which keeps the last one."
	f.Example = first.key
	f.Rule = first.Rule
	f.Time = first.Time.UTC()
}
