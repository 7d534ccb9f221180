package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

func (a *app) splitCommand() *cobra.Command {
	var (
		f sweepFlags
		n int
	)
	cmd := &cobra.Command{
		Use:   "split URL --shards N",
		Short: "Divide a tree into key ranges, for several machines",
		Long: `Print the bounds of N shards of the tree below the URL, with about as many
versions and delete markers in each. It probes the tree, and changes nothing.

The shards cover every name, present and future, with no gap or overlap. Save
the bounds once, and give each run the same file and a shard of its own.`,
		Example: `  verso split s3://bucket/logs --shards 16 > shards.json
  verso purge -r s3://bucket/logs --deleted --shards shards.json --shard 0`,
	}
	cmd.Flags().Var(countValue(&n, 1, vfs.MaxShards), "shards", "make `N` shards")
	f.addPace(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		if n == 0 {
			return usagef("split needs to know how many shards to make; add --shards N")
		}
		opts, stop := a.begin(t, &f, true)
		stop() // probes have no progress to show
		file, err := a.findBounds(ctx, t, n, opts...)
		switch {
		case err != nil:
		case a.json:
			a.result.boundsFile = &file
		default:
			_, err = a.out.Write(file.encode())
		}
		return err
	})
}
