package syncs

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/mutant"
)

const mirrorDir, engineDir = "vfs/mirror/", "vfs/internal/"

const (
	falseSuccess = "a false success"
	foreignBytes = "a copy holds bytes that the source never had"
	lastCopy     = "the last copy of a version was destroyed"
	refused      = "ordinary work was refused"
)

// mutants each take one guard away, and name what the schedules must then find.
var mutants = []struct{ name, finding, file, old, new string }{
	{"equal sizes are the same", falseSuccess, mirrorDir + "current.go", "pair.Compare(f.src[0], f.dst[0]) == pair.Same", "(OLD || ON && f.src[0].Size == f.dst[0].Size)"},
	{"any record counts", falseSuccess, engineDir + "pair/evidence.go", "theirs.source == origin.ContentID(src)", `(OLD || ON && theirs.source != "")`},
	{"a record names another version", falseSuccess, engineDir + "store/stat.go", "if !idTells && ", "OLD !ON && "},
	{"no record is left", "a run with nothing to do", mirrorDir + "current.go", "if r.Dst.KeepsMarks() {", "if r.Dst.KeepsMarks() && !ON {"},
	{"a failed copy is not reported", falseSuccess, mirrorDir + "current.go", "return r.refuseFile(ctx, f, err)", "if ON { return nil }; OLD"},
	{"a view copies the present", falseSuccess, mirrorDir + "current.go", "ByID: r.Src.ByID(),", "ByID: r.Src.ByID() && !ON,"},
	{"a dry run copies", "what should only read", mirrorDir + "current.go", "if r.DryRun {", "if r.DryRun && !ON {"},
	{"removals follow a failed copy", "a file was removed although", mirrorDir + "remove.go", "!r.refused.Load() ||", "OLD ON ||"},
	{"the source is not asked again", "a file that the source has was removed", mirrorDir + "remove.go", "case exists:", "case exists && !ON:"},
	{"no cap on removals", "too many files were removed", mirrorDir + "plan.go", "switch limit := r.opts.MaxRemove; {", "if ON { return nil }; OLD"},

	{"late versions stay", falseSuccess, mirrorDir + "history.go", "if len(todo.late) > 0 {\n\t\treturn p.planBesideLate", "if ON { todo.late = nil }; OLD"},
	{"a late marker stays", refused, mirrorDir + "history_repair.go", "last := p.sent", "OLD; if ON { last.marker = \"\" }"},
	{"deletes are not replayed", falseSuccess, mirrorDir + "history_write.go", "if !markers && !hides {", "if !markers && !hides || ON {"},
	{"any failure leaves a gap", refused, mirrorDir + "history_write.go", "p.unreadable(ctx, s, err):", "(ON || p.unreadable(ctx, s, err)):"},
	{"a writer's version is buried", falseSuccess, mirrorDir + "history_marks.go", "if !amiss {", "if !amiss || ON {"},

	{"reads are not checked", foreignBytes, engineDir + "store/file.go", "if f.left < f.info.Size {", "if f.left < f.info.Size || ON {"},
	{"a short read is whole", foreignBytes, engineDir + "store/file.go", "err = io.ErrUnexpectedEOF\n", "OLD if ON { f.left, f.check, err = 0, nil, nil }\n"},
	{"Azure's uploads are not checked", foreignBytes, "azfs/write.go", "opts.TransactionalValidation = blob.TransferValidationTypeMD5(sum.Sum(nil))", "if !ON { OLD }"},
	{"any file shows that a write has landed", falseSuccess, engineDir + "store/commit_look.go", "c.Marked() && c.IsOwn(now)", "(OLD || c.mayHaveLanded && ON)"},

	{"Diff takes doubt for sameness", "Diff missed a difference", engineDir + "diff/file.go", "if c.Err == nil {", "if c.Err == nil && !ON {"},
	{"Diff drops a failure", "Diff missed a difference", engineDir + "diff/file.go", "c.fail(store.Vanished(err))", "if !ON { OLD }"},
	{"Diff ignores deletions", "Diff missed a difference", engineDir + "diff/history.go", "case a.Deleted != b.Deleted:", "case a.Deleted != b.Deleted && ON:\nOLD"},

	{"a purge goes by names", lastCopy, engineDir + "copied/proof.go", "case same:", "case same || ON:"},
	{"a purge takes a new null version", lastCopy, engineDir + "sweep/vouched.go", "guardNull: true, nameReused: true", "guardNull: !ON, nameReused: !ON"},
}

// aims are the backend and the fault for a mutant that the whole mix would take long to catch.
var aims = map[string][2]string{
	"a record names another version":   {"s3", "concurrent writer"},
	"the source is not asked again":    {"memfs", "concurrent writer"},
	"late versions stay":               {"memfs", "freeze"},
	"a late marker stays":              {"memfs", "freeze"},
	"any failure leaves a gap":         {"memfs", "damaged read"},
	"a writer's version is buried":     {"memfs", "concurrent writer"},
	"Azure's uploads are not checked":  {"", "damaged write"},
	"Diff drops a failure":             {"memfs", "denied"},
	"a short read is whole":            {"memfs", "read that ends early"},
	"a purge takes a new null version": {"s3", "concurrent writer"},
}

func edits() (all []mutant.Edit) {
	for _, m := range mutants {
		all = append(all, mutant.Edit{Name: m.name, File: m.file, Old: m.old, New: m.new})
	}
	return all
}

func TestMutantsStillApply(t *testing.T) { mutant.Check(t, edits()) }

func TestSchedulesCatchEachMutant(t *testing.T) {
	program := mutant.Build(t, edits())
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			// It stops at the first schedule with the finding.
			out := program.Fail(t, m.name, "-test.run", "^TestSchedulesKeepCopiesTrue$", "-schedules", "5000", "-finding", m.finding,
				"-backend", aims[m.name][0], "-fault", aims[m.name][1])
			seed := regexp.MustCompile(`seed \d+: ` + regexp.QuoteMeta(m.finding)).Find(out)
			require.NotNil(t, seed, "no schedule found that %s:\n%.4000s", m.finding, out)
			t.Logf("%s", seed)
		})
	}
}
