package main

import (
	"runtime/debug"

	"github.com/versofs/versofs/cmd/verso/internal/audit"
	"github.com/versofs/versofs/cmd/verso/internal/backups"
	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/copies"
	"github.com/versofs/versofs/cmd/verso/internal/deleting"
	"github.com/versofs/versofs/cmd/verso/internal/files"
	"github.com/versofs/versofs/cmd/verso/internal/history"
	"github.com/versofs/versofs/cmd/verso/internal/retain"
	"github.com/versofs/versofs/cmd/verso/internal/shards"
)

func program() cli.Program {
	return cli.Program{
		Name:  "verso",
		Short: "Delete for good from a versioned object store, or bring files back",
		Long: `In a versioned bucket a delete only hides a file. verso shows what is hidden,
brings it back, or deletes it for good.

A URL is one of these. Up to a "?" it is literal text, without wildcards.
  s3://bucket/key              also do://, hos://, scw://, linode://; --endpoint
                               or S3_ENDPOINT names a server other than AWS
  gs://bucket/key              add ?versions=true to delete the history too
  azureblob://container/key    likewise; without AZURE_STORAGE_ACCOUNT it is
                               azureblob://account/container/key
  vault://host:port/mount/key  Vault's KV version 2; ?tls=false for plain HTTP
  file:///path, or a path      the local disk
A Requester Pays bucket needs ?requester_pays=true on S3, and ?user_project=NAME
on GCS.

What deletes history, restores, or changes a tree is a dry run without --yes.
put, cp, and rm of one file, act at once. Where no history would keep the file,
rm, and put from a pipe, need --yes.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 only locked entries remain.
With --exit-code, diff and audit give 4 for a finding, and 5 for a doubt.`,
		Example: `  verso du s3://bucket                          # what do old versions cost?
  verso purge -r s3://bucket/logs --deleted     # what would clearing them delete?
  verso undelete -r s3://bucket/cluster --yes   # bring a deleted tree back`,
		Version: version(),
		Groups: []cli.Group{
			{Title: "Files:", Commands: []cli.Command{files.Ls, files.Stat, files.Cat, files.Put, files.Cp, files.URL, deleting.Rm}},
			{Title: "Deleting for good:", Commands: []cli.Command{deleting.Purge, deleting.Prune, retain.Retain, retain.Apply}},
			{Title: "Backups:", Commands: []cli.Command{backups.Backup}},
			{Title: "History:", Commands: []cli.Command{audit.Audit, history.Versions, history.Log, history.Du, history.Undelete, history.Restore, history.Lock}},
			{Title: "Copying and comparing trees:", Commands: []cli.Command{copies.Sync, copies.Diff}},
			{Title: "Several machines:", Commands: []cli.Command{shards.Split, shards.Job, shards.Report}},
		},
	}
}

// release is set by the linker, in builds that have no checkout to tell the version.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
