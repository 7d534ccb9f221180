package report

import "time"

// Audit is what an audit has found.
type Audit struct {
	// Findings has the gravest first.
	Findings []Finding `json:"findings"`
	// Unfreed is the hidden data that no lifecycle rule will ever free, by class and then by age.
	Unfreed []Unfreed `json:"unfreed,omitempty"`
	// Empty says that nothing is stored in the tree, as after a typing mistake.
	Empty bool `json:"empty,omitempty"`
}

// Count returns how many findings have a level.
func (a Audit) Count(level Level) (n int) {
	for _, f := range a.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// Finding is the outcome of one check.
type Finding struct {
	Code  Code  `json:"code"`
	Level Level `json:"level"`
	// Evidence and Remedy are sentences for people, and may change. Their dates are in UTC.
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy,omitempty"`
	// Count is how many files, backups or groups it is about, and Example names one, below the tree.
	Count   int64  `json:"count,omitempty"`
	Example string `json:"example,omitempty"`
	// Rule is the lifecycle rule that acts on Example, and Time is when.
	Rule string    `json:"rule,omitempty"`
	Time time.Time `json:"time,omitzero"`
	// Certain marks a danger from a rule that no timing of further backups would avert.
	// Where a policy keeps the last so many, it is enough that twice their pace would not.
	Certain bool `json:"certain,omitempty"`
}

// Level says how grave a finding is.
type Level string

const (
	// LevelDanger means that data is being lost, or is not protected as the policy says.
	LevelDanger Level = "danger"
	// LevelUnchecked means that the store did not tell, or the caller may not know.
	LevelUnchecked Level = "unchecked"
	// LevelAdvice is worth knowing, and may well be meant.
	LevelAdvice Level = "advice"
	// LevelFine was checked.
	LevelFine Level = "fine"
)

// Code says which check a finding is from. Later releases may add codes.
type Code string

const (
	// CodeVersioning is whether the bucket keeps what is overwritten or deleted.
	CodeVersioning Code = "versioning"
	// CodeUndo is for how long a delete can be undone.
	CodeUndo Code = "undo"
	// CodeLifecycle is whether the bucket's rules could be read.
	CodeLifecycle Code = "lifecycle"
	// CodeFileExpiry is the current files that a rule will take.
	CodeFileExpiry Code = "file-expiry"
	// CodeBackupExpiry is the backups that a rule takes before the policy lets them go.
	CodeBackupExpiry Code = "backup-expiry"
	// CodeLastBackup is that a rule would take the last backup, if no more were made.
	CodeLastBackup Code = "last-backup"
	// CodeControlExpiry is the control files that a rule takes.
	CodeControlExpiry Code = "control-expiry"
	// CodeRecordExpiry is the files of a history copy's record that a rule takes.
	CodeRecordExpiry Code = "record-expiry"
	// CodeControlFiles is whether the control files are there.
	CodeControlFiles Code = "control-files"
	// CodeBackupAge is whether backups are still being taken.
	CodeBackupAge Code = "backup-age"
	// CodeRewritten is the backups whose names have had several contents.
	CodeRewritten Code = "rewritten"
	// CodeDeletedBackups is the soft-deleted backups that the policy would keep.
	CodeDeletedBackups Code = "deleted-backups"
	// CodeLocks is whether the bucket has locks, and each group a locked backup.
	CodeLocks Code = "locks"
	// CodeHiddenData is the old versions that no rule frees.
	CodeHiddenData Code = "hidden-data"
)

// Unfreed is the old versions of one class and age that no rule frees.
type Unfreed struct {
	Class string `json:"class"`
	// Age is how long they have been hidden: "under 30d", "30d to 90d", "90d to 1y", "over 1y" or "unknown".
	Age      string `json:"age"`
	Versions int64  `json:"versions"`
	Bytes    int64  `json:"bytes"`
}
