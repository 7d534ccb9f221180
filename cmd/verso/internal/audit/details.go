package audit

import (
	"fmt"

	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs/report"
)

// audited is the details of one target, of a fleet, or of a sum of shards.
type audited struct {
	Findings []report.Finding `json:"findings,omitempty"`
	Unfreed  []report.Unfreed `json:"unfreed,omitempty"`
	Counts   counts           `json:"findingCounts"`

	list bool
}

type counts struct {
	Danger    int `json:"danger"`
	Unchecked int `json:"unchecked"`
	Advice    int `json:"advice"`
	Fine      int `json:"fine"`
}

func (n counts) String() string {
	return fmt.Sprintf("%s, %s not checked, %s advice, %s fine", ui.Counted(n.Danger, "danger"), ui.Number(n.Unchecked), ui.Number(n.Advice), ui.Number(n.Fine))
}

func newAudited(a report.Audit) *audited {
	n := counts{a.Count(report.LevelDanger), a.Count(report.LevelUnchecked), a.Count(report.LevelAdvice), a.Count(report.LevelFine)}
	return &audited{Findings: a.Findings, Unfreed: a.Unfreed, Counts: n}
}

func (d *audited) Add(part *result.Result) {
	if other, ok := part.Details.(*audited); ok {
		d.Counts.Danger += other.Counts.Danger
		d.Counts.Unchecked += other.Counts.Unchecked
		d.Counts.Advice += other.Counts.Advice
		d.Counts.Fine += other.Counts.Fine
	}
}

func (d *audited) Conclude(sum *result.Result, list bool) error {
	d.list = list
	sum.CountTargets()
	return nil
}

func (d *audited) Samples(bool) []metrics.Sample {
	sample := func(level report.Level, n int) metrics.Sample {
		return metrics.NewSample("audit_findings", "Findings of the last audit that came to its end.", n).With("level", string(level))
	}
	var unfreed int64
	for _, u := range d.Unfreed {
		unfreed += u.Bytes
	}
	return []metrics.Sample{
		sample(report.LevelDanger, d.Counts.Danger),
		sample(report.LevelUnchecked, d.Counts.Unchecked),
		sample(report.LevelAdvice, d.Counts.Advice),
		metrics.NewSample("audit_unfreed_bytes", "Bytes of old versions that are known to be freed by no lifecycle rule.", unfreed),
	}
}

func (d *audited) Print(p *ui.Printer, r *result.Result) {
	if r.TargetCounts == nil {
		d.printFindings(p, true)
		p.Printf("\nIn all: %s.", d.Counts)
		return
	}
	for _, target := range r.Targets {
		if own, ok := target.Details.(*audited); ok && (d.list || own.Counts.Danger+own.Counts.Unchecked > 0) {
			p.Printf("%s", target.URL)
			own.printFindings(p, d.list)
			p.Printf("")
		}
	}
	fleet.PrintErrors(p, r)
	done := len(r.Targets) - r.TargetCounts.Failed
	p.Printf("In %s of %s: %s.", ui.Number(done), ui.Counted(len(r.Targets), "target"), d.Counts)
}

func (d *audited) printFindings(p *ui.Printer, all bool) {
	unfreed := d.Unfreed
	for _, f := range d.Findings {
		if !all && f.Level != report.LevelDanger && f.Level != report.LevelUnchecked {
			continue
		}
		p.Finding(f)
		if f.Code != report.CodeHiddenData {
			continue
		}
		for _, u := range unfreed {
			p.Printf("%s  %s", ui.FindingIndent, describeUnfreed(u))
		}
		unfreed = nil
	}
}

func describeUnfreed(u report.Unfreed) string {
	class := ""
	if u.Class != "" {
		class = " in " + ui.Printable(u.Class)
	}
	age := "hidden for " + u.Age
	if u.Age == "unknown" {
		age = "of unknown age"
	}
	return fmt.Sprintf("%s%s, %s: %s", ui.Size(u.Bytes), class, age, ui.Counted(u.Versions, "version"))
}
