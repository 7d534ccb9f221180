package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// podMemory has the commands that a Job can run, with the MiB that a pod gets at
// the default concurrency: over twice the peak in docs/benchmarks.md.
var podMemory = map[string]int{"purge": 256, "prune": 256, "rm": 256, "undelete": 256, "restore": 256, "du": 256}

// work is the command of a Job, after its checks.
type work struct {
	name string
	// words is the command line without --rate, and with each age as the time that was read.
	words   []string
	tree    target
	stores  []target
	options vfs.SweepOptions
	dryRun  bool
	// final is the exit statuses that a retry would not change.
	final []int
}

// memory grows with the concurrency, because most of it is the pages under way.
func (w work) memory() quoted {
	steps := (cmp.Or(w.options.Concurrency, 1) + retry.DefaultConcurrency - 1) / retry.DefaultConcurrency
	return quoted(fmt.Sprintf("%dMi", podMemory[w.name]*steps))
}

// checkWork puts a command line through all of that command's own checks.
func (a *app) checkWork(ctx context.Context, args []string) (w work, _ error) {
	sys := a.system
	sys.stdout = io.Discard
	inner := newApp(sys)
	cmd, err := inner.parseWork(args)
	if err != nil {
		return w, err
	}
	w = work{name: cmd.Name(), final: []int{exitLocked}}
	w.words = slices.Concat([]string{w.name}, cmd.Flags().Args())
	cmd.SetContext(ctx)
	f, err := inner.checkOnly(cmd, &w.tree)
	a.closers, a.result.URL, a.result.Time = append(a.closers, inner.closers...), inner.result.URL, inner.result.Time
	a.result.Notes, w.stores = inner.result.Notes, inner.opened
	if err != nil {
		return w, err
	}
	w.options, w.dryRun = f.options, !f.yes && cmd.Flags().Lookup("yes") != nil
	w.words = append(w.words, flagWords(cmd, "after", "rate", "json")...)
	for _, word := range w.words {
		if !utf8.ValidString(word) {
			return w, usagef("%s is not UTF-8, which is all that a manifest can hold; in a URL, write such bytes as %%XX and add ?escaped=true", shellJoin(word))
		}
	}
	return w, nil
}

// parseWork refuses what cannot run in shards.
func (a *app) parseWork(args []string) (*cobra.Command, error) {
	root := a.rootCommand()
	cmd, rest, _ := root.Find(args)
	switch {
	case cmd == root && args[0] == root.Name():
		return nil, usagef(`the image runs verso itself; start with the command after "--", such as purge`)
	case cmd == root:
		return nil, unknownCommand(root, args)
	case podMemory[cmd.Name()] == 0:
		return nil, usagef("a Job cannot run %s; it runs %s", cmd.Name(), strings.Join(slices.Sorted(maps.Keys(podMemory)), ", "))
	}
	if err := cmd.ParseFlags(rest); err != nil {
		err = flagError(cmd, err)
		if _, worded := errs.As[*problem](err); !worded {
			err = usagef("%v; see %s --help", err, cmd.CommandPath())
		}
		return nil, err
	}
	flags := cmd.Flags()
	for _, name := range []string{"after", "up-to", "shards", "shard"} {
		if flags.Changed(name) {
			return nil, usagef(`the Job gives each pod its part of the work; leave out --%s after "--"`, name)
		}
	}
	if gateway := flags.Lookup("push-gateway"); gateway != nil && gateway.Value.(*value).secret {
		return nil, usagef("the manifest would show the password in --push-gateway; leave it out, and add it to the manifest from a Secret")
	}
	if tree := flags.Lookup("recursive"); tree != nil && !tree.Hidden && tree.Value.String() != "true" {
		return nil, usagef("a Job divides a tree, and never one file's history; %s", addRecursive)
	}
	// Some checks are only for a part of a tree, so give it one as a pod will.
	return cmd, cmp.Or(cmd.ValidateArgs(flags.Args()), flags.Set("after", "./-"))
}

// checkOnly runs cmd up to begin, where every command starts its work, and ends it there.
func (a *app) checkOnly(cmd *cobra.Command, tree *target) (flags *sweepFlags, err error) {
	a.instead = func(t target, f *sweepFlags) {
		*tree, flags = t, f
		runtime.Goexit()
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		if err = cmd.PreRunE(cmd, cmd.Flags().Args()); err == nil {
			err = cmp.Or[error](cmd.RunE(cmd, cmd.Flags().Args()), usagef("this %s cannot run in shards", cmd.Name()))
		}
	})
	wg.Wait()
	return flags, err
}

// flagWords returns the flags that cmd was given, one word for each value.
func flagWords(cmd *cobra.Command, except ...string) (words []string) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		v, takesValue := f.Value.(*value)
		switch {
		case slices.Contains(except, f.Name):
		case takesValue:
			for _, text := range v.texts {
				words = append(words, "--"+f.Name+"="+text)
			}
		case f.Value.String() == "true":
			words = append(words, "--"+f.Name)
		}
	})
	return words
}

// workID tells commands apart by what they choose to change. It leaves out the
// flags that may differ when someone runs a failed or locked shard again.
func workID(cmd *cobra.Command) string {
	words := flagWords(cmd, "shards", "shard", "yes", "json", "list", "verbose", "rate", "concurrency", "bypass-governance", "check-locks", "recursive",
		"metrics-file", "push-gateway", "save-plan")
	for _, url := range cmd.Flags().Args() {
		words = append(words, strings.TrimSuffix(url, "/"))
	}
	slices.Sort(words)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q", cmd.Name(), words))
	return fmt.Sprintf("%x", sum[:6])
}
