// Package backup saves, lists, verifies and fetches backups, in the layouts of package retention.
//
// A check reads a backup once, in constant memory. It knows etcd's snapshots, Vault's and
// Consul's archives, gzip, zstd, zip, tar, a .sha256 companion and the shape of an age file.
// Its [vfs.Verdict] is good, damaged or unchecked. A failure to read is an error, and never a verdict.
// [vfs.WithBackupCheck] adds a check of the caller's own to each function here.
package backup
