package cli

import (
	"fmt"
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// Guard is a check that refuses what is probably a slip, and that a flag settles.
type Guard string

// The command's own guards.
const (
	GuardRoot          Guard = "root"
	GuardDiskRoot      Guard = "disk-root"
	GuardExclude       Guard = "exclude"
	GuardEmptyTree     Guard = "empty-tree"
	GuardNoFolder      Guard = "no-folder"
	GuardNoBackups     Guard = "no-backups"
	GuardEmptyInput    Guard = "empty-input"
	GuardEmptySource   Guard = "empty-source"
	GuardLoss          Guard = "loss"
	GuardFolderName    Guard = "folder-name"
	GuardOtherEndpoint Guard = "other-endpoint"
	GuardPlanSize      Guard = "plan-size"
)

// override is how a user settles a guard.
type override struct {
	flag string
	// advice has %s for the flag.
	advice string
	// kind is empty where the library's error says it.
	kind result.Kind
}

// overrides leads from each guard to its flag. The library's guards go by the option that they name.
var overrides = map[Guard]override{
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
	GuardOtherEndpoint: {"--other-endpoint", "set the same variables as then, or add %s if both are one store", result.KindUsage},
	GuardPlanSize:      {"--max-remove", "check the plan in a dry run without %s, and raise it if that is right", result.KindTooMany},

	"WithAllowRoot":    {"--allow-root", "if you mean all of it, add %s", ""},
	"WithAllowEmpty":   {"--allow-empty", "if that is meant, add %s", ""},
	"WithAllowManaged": {"--allow-managed", "to delete from it all the same, add %s", ""},
	"WithExposeOlder":  {"--expose-older", "to let an older version show, add %s", ""},
	"MaxRemove":        {"--max-remove", "check that the source comes first; if that many are meant, allow them with %s", ""},
	"CopyCompliance":   {"--copy-compliance", "to copy that too add %s, or to do without it --allow-loss locks", ""},
	"LossEncryption":   {"--allow-loss", "if the copy may lack its source's encryption, add %s encryption", ""},
	"LossLocks":        {"--allow-loss", "if the copy may lack its source's locks, add %s locks", ""},

	// A layout that leaves a doubt is wrong usage.
	"OneSeries": {"--one-series", "give --pattern a part (?P<group>...) for what tells the series apart, narrow it, " +
		"or name files that go with a backup by --companion; if each name is a whole backup of the same thing, add %s", result.KindUsage},
	"ByWriteTime": {"--by-write-time", "give --pattern a part (?P<time>...); if the write times are right, add %s", result.KindUsage},
	"TimeFormat":  {"--time-format", "check %s, where 06 is the year, 01 the month and 02 the day, or narrow --pattern", result.KindUsage},
	"Pattern":     {"--pattern", "narrow %s, and name a file that goes with its backup by --companion", result.KindUsage},
	"Location":    {"--timezone", "set %s to the zone in which the backups were taken", result.KindUsage},
}

// GuardFlags lists the flags that settle guards.
func GuardFlags() (flags []string) {
	for _, o := range overrides {
		flags = append(flags, o.flag)
	}
	slices.Sort(flags)
	return slices.Compact(flags)
}

// Refusal is a guard's refusal. It comes before any change.
type Refusal struct {
	Guard  Guard
	Reason string
}

// Refuse makes a [Refusal]. The reason leaves the advice to the guard.
func Refuse(guard Guard, format string, args ...any) error {
	return &Refusal{guard, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.problem().Message }

func (r *Refusal) problem() *result.Problem {
	o := overrides[r.Guard]
	exit := result.ExitFailed
	if o.kind == result.KindUsage {
		exit = result.ExitUsage
	}
	p := result.Exitf(exit, o.kind, "%s; %s", r.Reason, o.String())
	p.Flag = o.flag
	return p
}

func (o override) String() string { return fmt.Sprintf(o.advice, o.flag) }

// asRefusal also knows the library's refusals whose kind is the table's to say.
func asRefusal(err error) (*Refusal, bool) {
	if op, ok := As[*vfs.OpError](err); ok && overrides[Guard(op.Option)].kind != "" {
		return &Refusal{Guard(op.Option), op.Err.Error() + ", so nothing was removed"}, true
	}
	return As[*Refusal](err)
}
