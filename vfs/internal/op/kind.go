package op

// Kind is one of the operations that take sweep options.
type Kind struct {
	// Name stands in its errors.
	Name string
	// takes has the options that it honours, beside those that every operation does.
	takes option
	// purges says that all that it lists is to go, unless it is limited to deleted files.
	purges bool
	// showsRecords says that it lists what history copies keep for themselves.
	showsRecords bool
	// describesSecond says that its report is about the store of its second tree.
	describesSecond bool
	// keepsData says that it deletes no version for good, so that its report needs no caveat.
	keepsData bool
}

// The operations.
var (
	Remove        = Kind{Name: "remove", takes: narrowing, purges: true}
	Purge         = Kind{Name: "purge", takes: narrowing | lockChecks | onlyDeleted, purges: true}
	PurgeCopied   = Kind{Name: "purge copied", takes: narrowing | lockChecks}
	PurgeVersion  = Kind{Name: "purge version", takes: filter | lockChecks | exposeOlder}
	PurgeVersions = Kind{Name: "purge versions", takes: filter | lockChecks}
	Prune         = Kind{Name: "prune", takes: narrowing | lockChecks}
	Retain        = Kind{Name: "retain", takes: lockCheck}
	FindBackups   = Kind{Name: "find backups", takes: lockCheck}
	ListBackups   = Kind{Name: "list backups"}
	SaveBackup    = Kind{Name: "save a backup", keepsData: true}
	VerifyBackups = Kind{Name: "verify backups", keepsData: true}
	FetchBackup   = Kind{Name: "fetch a backup", keepsData: true}
	AbortUploads  = Kind{Name: "abort uploads", takes: narrowing, keepsData: true}
	Restore       = Kind{Name: "restore", takes: filter, keepsData: true}
	RestoreTree   = Kind{Name: "restore tree", takes: narrowing | removeNewer | allowEmpty | exposeOlder | until | files, keepsData: true}
	Undelete      = Kind{Name: "undelete", takes: narrowing | deletedSince | exposeOlder | removeMarkers | files, keepsData: true}
	ListVersions  = Kind{Name: "list versions", takes: narrowing}
	Measure       = Kind{Name: "measure", takes: narrowing, showsRecords: true}
	Log           = Kind{Name: "log", takes: narrowing}
	Audit         = Kind{Name: "audit"}
	Split         = Kind{Name: "split"}
	SetRetention  = Kind{Name: "set retention"}
	Sync          = Kind{Name: "sync", takes: narrowing, describesSecond: true, keepsData: true}
	Diff          = Kind{Name: "diff", takes: narrowing, describesSecond: true}
)

// option is a set of the options that narrow an operation, or change what it means.
// One that an operation would ignore is an error. All others are taken everywhere,
// so that one set of options can serve many calls.
type option uint16

const (
	filter option = 1 << iota
	keyRange
	lockCheck
	noLockCheck
	onlyDeleted
	deletedSince
	exposeOlder
	removeNewer
	allowEmpty
	until
	files
	removeMarkers

	narrowing  = filter | keyRange
	lockChecks = lockCheck | noLockCheck
)
