// Package copies has the commands on two trees: sync and diff.
package copies

import (
	"cmp"
	"context"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

const checksumUsage = "read the files that checksums do not settle, and compare headers, metadata and tags"

// openPair opens two trees, and checks both for slips. A key range is in the first.
func openPair(ctx context.Context, e *cli.Env, f *sweep.Flags) (first, second cli.Target, err error) {
	if first, err = f.Open(ctx, e); err != nil {
		return first, second, err
	}
	if second, err = e.Open(ctx, e.Flags.Args[1]); err != nil {
		return first, second, err
	}
	e.Result.Target = second.URL
	return first, second, cmp.Or(first.CheckElements(), second.CheckElements(), f.CheckRelative(first), f.CheckRelative(second))
}

// needHistories lets both trees reach their history, and refuses a store that has none.
func needHistories(first, second *cli.Target) error {
	*first = first.WithHistory()
	*second = second.WithHistory()
	return cmp.Or(first.NeedHistory(), second.NeedHistory())
}

func noteUnreadLocks(e *cli.Env, t cli.Target, verb string) {
	e.Note("locks-unread", "locks could not be read, so if there are any, they were not %s; reading them takes %s.", verb, cli.LockRights(t.URL))
}

func noteUnfinished(r *result.Result, url string) {
	r.Note("unfinished-copy", "the history copy in %s is unfinished, and may show old versions and deleted files as current. "+
		"Unless it is still running, run its sync --history again.", url)
}

// noteIfUnfinished is for a tree that is read. A role may lack the right to find out.
func noteIfUnfinished(ctx context.Context, e *cli.Env, t cli.Target) {
	if !vfs.IsVersioned(t.Path) {
		return
	}
	if unfinished, _ := mirror.Unfinished(ctx, t.Path); unfinished {
		noteUnfinished(e.Result, t.URL)
	}
}
