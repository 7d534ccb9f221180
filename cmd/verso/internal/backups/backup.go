// Package backups has verso backup, and the commands below it.
package backups

import (
	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Backup is verso backup.
var Backup = cli.Command{
	Use:   "backup",
	Short: "Save, list, verify and fetch backups",
	Long: `These commands take the layouts of verso retain.

A check reads a backup once. It knows etcd's snapshots, Vault's and Consul's
archives, gzip, zstd, zip, tar, a .sha256 companion, and the shape of an age
file. Its verdict is good, damaged or unchecked. A failure to read is no verdict.`,
	Example: `  verso backup save s3://bucket/etcd --name 'snap-%FT%T.db' -- etcdctl snapshot save {}
  verso backup fetch s3://bucket/etcd snap.db --name 'snap-%FT%T.db'`,
	Sub: []cli.Command{saveCommand, listCommand, verifyCommand, fetchCommand},
}

// describe words a verdict.
func describe(v vfs.Verdict) string {
	if v.Health == vfs.Good {
		return "good (" + v.Format + ")"
	}
	return string(v.Health) + ": " + ui.OneLine(v.Reason)
}
