package backups

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/mutant"
)

const retentionDir = "vfs/retention/"

// early makes a function return at once. head is its first line.
func early(name, file, head, results string) mutant.Edit {
	return mutant.Edit{Name: name, File: file, Old: head, New: "OLD; if ON { return " + results + " }"}
}

// Each mutant takes one guard away.
var mutants = []mutant.Edit{
	{Name: "sizes fill places", File: "internal/keep/walk.go", Old: "w.enter(item)", New: "if ON { item.Weight = 1 }; OLD"},
	{Name: "small is a sign of life", File: retentionDir + "size.go", Old: "&& !d.Small &&", New: "&& (!d.Small || ON) &&"},
	{Name: "any shrink has lasted", File: "internal/keep/size.go", Old: "if !stubs && s.hasLasted(t) {", New: "if !stubs && s.hasLasted(t) || ON && s.top > 0 {"},
	{Name: "every group is a node", File: retentionDir + "idle.go", Old: "return part(name, at, m.group),", New: `if ON { return "", part(name, at, m.group) }; OLD`},
	{Name: "the future is a sign of life", File: retentionDir + "age.go", Old: "case !d.Time.After(p.Time) && !d.misdated():", New: "case !d.Time.After(p.Time) && !d.misdated(), ON:"},
	{Name: "grace without a complete backup", File: retentionDir + "decide.go", Old: "case d.State == Complete, newest == nil:", New: "case d.State == Complete, newest == nil && (!ON || d.Reason == KeepOnlyCopy):"},
	{Name: "a restore is a new backup", File: retentionDir + "written.go", Old: "last = history.Later(last, written)", New: "OLD; if ON { last = file[0].ModTime }"},
	{Name: "nothing ever goes", File: retentionDir + "decide.go", Old: "d.Remove = true", New: "d.Remove = !ON"},
	early("no last large backup", retentionDir+"size.go", "keepLastLarge(group []Decision, newest *Decision) {", ""),
	early("no last large version", "vfs/internal/sweep/thin.go", "keepLastLarge(e *entry) {", ""),
	early("a copy's periods", "vfs/internal/sweep/thin.go", "mayBeCopied(e driver.Entry) bool {", "false"),
	early("a copy's write times", retentionDir+"written.go", "checkUnread() error {", "nil"),
	early("two series with times", retentionDir+"series.go", "checkOneSeries(root string, group []Decision) error {", "nil"),
	early("two series without times", retentionDir+"series.go", "checkSaysSeries(root string) error {", "nil"),
	early("day and month", retentionDir+"dates.go", "reorderings(format string) (others []string) {", "nil"),
}

func TestMutantsStillApply(t *testing.T) { mutant.Check(t, mutants) }

func TestTheSlipsCatchEachMutant(t *testing.T) {
	program := mutant.Build(t, mutants)
	for _, m := range mutants {
		t.Run(m.Name, func(t *testing.T) {
			t.Parallel()
			out := program.Fail(t, m.Name, "-test.run", "^TestSlips", "-seeds", "300")
			finding := regexp.MustCompile(`seed \d+: [^:]*`).Find(out)
			require.NotNil(t, finding, "%.4000s", out)
			t.Logf("%s", finding)
		})
	}
}
