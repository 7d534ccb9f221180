package cli

import (
	"fmt"
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
)

// The command's own guards. Package report has the library's.
const (
	GuardRoot        report.Guard = "root"
	GuardDiskRoot    report.Guard = "disk-root"
	GuardExclude     report.Guard = "exclude"
	GuardEmptyTree   report.Guard = "empty-tree"
	GuardNoFolder    report.Guard = "no-folder"
	GuardNoBackups   report.Guard = "no-backups"
	GuardEmptyInput  report.Guard = "empty-input"
	GuardEmptySource report.Guard = "empty-source"
	GuardLoss        report.Guard = "loss"
	GuardFolderName  report.Guard = "folder-name"
)

// override is how a user settles a guard.
type override struct {
	flag string
	// advice has %s for the flag.
	advice string
	// kind is empty where the library's error says it.
	kind result.Kind
}

// overrides leads from each guard to its flag.
var overrides = map[report.Guard]override{
	GuardRoot:        {"--allow-root", "name a folder, or add %s if you mean all of it", result.KindUsage},
	GuardDiskRoot:    {"--allow-root", "name a folder before the *, or add %s", result.KindUsage},
	GuardExclude:     {"--allow-empty", "check its spelling, or add %s if that is expected", result.KindUsage},
	GuardEmptyTree:   {"--allow-empty", "check the URL, or add %s if it may be empty", result.KindNotFound},
	GuardNoFolder:    {"--allow-empty", "check it, or add %s", result.KindNotFound},
	GuardNoBackups:   {"--allow-empty", "check the URL, or add %s if no backup has been taken yet", result.KindNotFound},
	GuardEmptyInput:  {"--allow-empty", "add %s to write an empty file", result.KindUsage},
	GuardEmptySource: {"--allow-empty", "add %s to replace it", result.KindUsage},
	GuardLoss:        {"--yes", "add %s to go ahead all the same", result.KindUsage},
	GuardFolderName: {"--beside-folder",
		"add the file's name to the URL, or %s for a file of the same name, which on MinIO hides the folder", result.KindUsage},

	report.GuardException:  {"--allow-empty", "check that name; if it may be missing, give %s as a key of that target itself", result.KindNotFound},
	report.GuardEndpoint:   {"--other-endpoint", "set the same variables as then, or add %s if both are one store", result.KindUsage},
	report.GuardPlanSize:   {"--max-remove", "check the plan in a dry run without %s, and raise it if that is right", result.KindTooMany},
	report.GuardRoot:       {"--allow-root", "if you mean all of it, add %s", ""},
	report.GuardEmpty:      {"--allow-empty", "if that is meant, add %s", ""},
	report.GuardManaged:    {"--allow-managed", "to delete from it all the same, add %s", ""},
	report.GuardOlder:      {"--expose-older", "to let an older version show, add %s", ""},
	report.GuardRemovals:   {"--max-remove", "check that the source comes first; if that many are meant, allow them with %s", ""},
	report.GuardCompliance: {"--copy-compliance", "to copy that too add %s, or to do without it --allow-loss locks", ""},
	report.GuardEncryption: {"--allow-loss", "if the copy may lack its source's encryption, add %s encryption", ""},
	report.GuardMetadata:   {"--allow-loss", "if the copy may lack its source's headers, metadata and tags, add %s metadata", ""},
	report.GuardLocks:      {"--allow-loss", "if the copy may lack its source's locks, add %s locks", ""},

	// A layout that leaves a doubt is wrong usage.
	report.GuardSeries: {"--one-series", "give --pattern a part (?P<group>...) for what tells the series apart, narrow it, " +
		"or name files that go with a backup by --companion; if each name is a whole backup of the same thing, add %s", result.KindUsage},
	report.GuardWriteTime:  {"--by-write-time", "give --pattern a part (?P<time>...); if the write times are right, add %s", result.KindUsage},
	report.GuardTimeFormat: {"--time-format", "check the order in --name or %s, where 06 is the year, 01 the month and 02 the day, or narrow --pattern", result.KindUsage},
	report.GuardPattern:    {"--pattern", "narrow %s, and name a file that goes with its backup by --companion", result.KindUsage},
	report.GuardZone:       {"--timezone", "set %s to the zone in which the backups were taken", result.KindUsage},
}

// GuardFlags lists the flags that settle guards.
func GuardFlags() (flags []string) {
	for _, o := range overrides {
		flags = append(flags, o.flag)
	}
	slices.Sort(flags)
	return slices.Compact(flags)
}

// Refuse makes a guard's refusal. The reason leaves the advice to the table.
func Refuse(guard report.Guard, format string, args ...any) error {
	return &vfs.Refusal{Guard: guard, Err: fmt.Errorf(format, args...)}
}

// IsRefusal reports whether err is that guard's refusal.
func IsRefusal(err error, guard report.Guard) bool {
	refusal, ok := As[*vfs.Refusal](err)
	return ok && refusal.Guard == guard
}

// overrideOf is empty unless err is a refusal that a flag settles.
func overrideOf(err error) override {
	if refusal, ok := As[*vfs.Refusal](err); ok {
		return overrides[refusal.Guard]
	}
	return override{}
}

func (o override) String() string { return fmt.Sprintf(o.advice, o.flag) }

// explainRefusal is nil unless err is a refusal whose kind is the table's to say.
func explainRefusal(err error) *result.Problem {
	o := overrideOf(err)
	if o.kind == "" {
		return nil
	}
	exit := result.ExitFailed
	if o.kind == result.KindUsage {
		exit = result.ExitUsage
	}
	refusal, _ := As[*vfs.Refusal](err)
	p := result.Exitf(exit, o.kind, "%v; %s", refusal, o)
	p.Flag = o.flag
	return p
}
