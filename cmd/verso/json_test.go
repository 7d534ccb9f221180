package main

import (
	"encoding/json"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

// This file is a program's view of verso. It takes nothing from the command's
// packages, so that a change there cannot change both sides of a test.

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitLocked
	exitDifferent
	exitUnverified
)

const indexVariable = "JOB_COMPLETION_INDEX"

// decoded is what --json prints.
type decoded struct {
	Entries []struct {
		URL, Name, Type, VersionID, Outcome, Status, Reason string
		Size                                                int64
		DeletedAt                                           time.Time
		DryRun                                              bool
		Verdict                                             *vfs.Verdict
		vfs.Footprint
	}
	URL, Target, GoAhead, History string
	ExitStatus                    int
	Error                         *struct{ Kind, Message, Flag string }
	Notes, NoteCodes              []string
	Time                          time.Time
	*vfs.Report

	Shard  *shardJSON
	Sum    *struct{ Done, Locked, Failed, Missing, Repeated []int }
	Probes *probesJSON

	Written *int64
	Copy    *struct {
		Source, VersionID string
		Dropped           []string
	}
	Link *struct {
		URL, VersionID string
		Expires        time.Time
	}
	Lock *struct {
		VersionID string
		vfs.Lock
		Active bool
	}
	Usage *struct {
		vfs.Footprint
		Versioned               bool
		HiddenBytes             int64
		Rest                    vfs.Footprint
		FirstHidden, LastHidden time.Time
		FreeWith                string
		Uploads                 *struct {
			Count, Bytes *int64
			Unknown      string
		}
	}
	Sync *syncJSON
	Diff *diffJSON

	Backups      *backupCounts
	Ignored      []string
	ByWriteTime  bool
	TargetCounts *targetCounts
	Targets      []decoded
}

type shardJSON struct {
	Index, Count int
	Bounds, Work string
}

type probesJSON struct{ Requests, Listed, Estimate int64 }

type syncJSON struct {
	Overwritten, Renamed, Extra, LocksAdded, Foreign, Pruned, Repaired int64
	Dropped                                                            map[string]int64
	History, Unfinished                                                bool
}

type diffJSON struct {
	Same, Added, Changed, Removed, Unknown int64
	Patch                                  string
}

type backupCounts struct {
	Kept, Removed, Locked, Hidden, PartlyDeleted, Failed, NotReached int64
	IgnoredFiles, SoftDeleted, Unfinished, Waiting, NewLocks         int64
}

type targetCounts struct{ Done, Locked, Failed int }

func (sh *shell) runJSON(exit int, line string, more ...string) (d decoded) {
	sh.Helper()
	require.NoError(sh, json.Unmarshal([]byte(sh.run(exit, line, append(more, "--json")...).out), &d))
	require.Equal(sh, exit, d.ExitStatus)
	require.Len(sh, d.NoteCodes, len(d.Notes))
	return d
}
