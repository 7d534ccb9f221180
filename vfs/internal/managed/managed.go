// Package managed recognises the trees of backup tools that must do their own
// deleting. It goes by one whole key at a time, so it needs no listing of its
// own, and works wherever in such a tree an operation starts.
package managed

import (
	"regexp"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/report"
)

// Tool is a program whose files are not safe to thin from outside.
type Tool struct {
	Name string
	// harm says what would go wrong, and cure how the tool itself deletes.
	harm, cure string
	// Every key that files matches has one of the clues, which are quicker to look for.
	clues []string
	// files matches a key from the tool's own root on. It takes in only names that
	// an ordinary backup would not have.
	files *regexp.Regexp
}

func fromRoot(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?:^|/)(` + pattern + `)`) }

// Gardener is the one tool whose old versions and deleted files are its data.
var Gardener = &Tool{
	Name:  "gardener's etcd-backup-restore",
	harm:  "restores from chains of snapshots, and from the oldest version of each, even a deleted one",
	cure:  "etcdbrctl's --garbage-collection-policy",
	clues: []string{"/Full-", "/Incr-"},
	files: fromRoot(`v[12]/(?:Backup-\d+/)?(?:Full|Incr)-\d{8,}-\d{8,}-\d+(?:\.\w+)*(?:/|$)`),
}

var tools = []*Tool{Gardener, {
	Name:  "WAL-G",
	harm:  "needs the log segments and the earlier backups that a backup builds on",
	cure:  "wal-g delete retain",
	clues: []string{"_005/"},
	files: fromRoot(`(?:basebackups|wal|binlog|oplog)_005/.`),
}, {
	Name:  "barman",
	harm:  "needs the log segments that follow a backup, and lists failed backups like good ones",
	cure:  "barman-cloud-backup-delete, or CloudNativePG's retentionPolicy",
	clues: []string{"/backup.info", "wals/"},
	files: fromRoot(`base/\d{8}T\d{6}/backup\.info$|wals/[0-9A-F]{16}/[0-9A-F]{24}`),
}, {
	Name:  "kopia",
	harm:  "shares its files among backups, so that their age means nothing",
	cure:  "kopia snapshot expire and kopia maintenance run (under Velero, the backups' TTL)",
	clues: []string{"kopia.", "-s"},
	// On a disk, a blob's name is cut into folders and ends in .f.
	files: fromRoot(`(?:kopia\.(?:repository|blobcfg|maintenance)|[pq][0-9a-f/]{32,34}-s[0-9a-f]{16,})(?:\.f)?$`),
}, {
	Name:  "restic",
	harm:  "shares its files among backups, so that their age means nothing",
	cure:  "restic forget --prune (under Velero, the backups' TTL)",
	clues: []string{"data/", "index/", "keys/", "snapshots/"},
	files: fromRoot(`(?:data/[0-9a-f]{2}|index|keys|snapshots)/[0-9a-f]{64}$`),
}, {
	Name:  "Velero",
	harm:  "keeps a backup's volumes elsewhere, where they would be left for ever",
	cure:  "velero backup delete, or the backups' TTL",
	clues: []string{"/velero-backup.json", "/restore-"},
	files: fromRoot(`backups/[^/]+/velero-backup\.json$|restores/[^/]+/restore-[^/]+-(?:logs|results)\.gz$`),
}}

// Recognize returns the tool that a key belongs to, or nil. root is the start of
// the key that all of that tool's tree shares.
func Recognize(key string) (tool *Tool, root string) {
	for _, t := range tools {
		if root, ok := t.Owns(key); ok {
			return t, root
		}
	}
	return nil, ""
}

// Owns is Recognize for one tool.
func (t *Tool) Owns(key string) (root string, ok bool) {
	if !slices.ContainsFunc(t.clues, func(clue string) bool { return strings.Contains(key, clue) }) {
		return "", false
	}
	at := t.files.FindStringSubmatchIndex(key)
	if at == nil {
		return "", false
	}
	return key[:at[2]], true
}

// Refusal is the error for meeting the tool's file with the given key.
func (t *Tool) Refusal(key string) error {
	err := errs.New(errs.ErrManaged, "%q is a file of %s, which %s; nothing of its tree was deleted; use %s", key, t.Name, t.harm, t.cure)
	err = errs.HintOption(err, string(report.GuardManaged), "to delete from it all the same, give WithAllowManaged")
	return &report.Refusal{Guard: report.GuardManaged, Err: err}
}
