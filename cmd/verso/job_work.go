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
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// podMemory has the commands that a Job can run, with the MiB that a pod gets at
// the default concurrency. docs/kubernetes.md says where the figures come from.
var podMemory = map[string]int{
	"purge": 256, "prune": 256, "rm": 256, "undelete": 256, "restore": 256, "du": 256, "retain": 1024,
	"sync": 1024, "diff": 512,
}

// checked is what a command has made of its arguments: a tree, or retain's targets.
type checked struct {
	flags   *sweepFlags
	tree    target
	targets []retainJob
}

// work is the command of a Job, after its checks.
type work struct {
	checked
	name string
	// words is the command line without --rate and --config, and with each age as the time that was read.
	words  []string
	config []byte
	stores []target
	dryRun bool
}

// memory grows with the concurrency, because most of it is the pages under way.
func (w work) memory() quoted {
	steps := (cmp.Or(w.flags.options.Concurrency, 1) + retry.DefaultConcurrency - 1) / retry.DefaultConcurrency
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
	cmd.SetContext(ctx)
	w.checked, err = inner.checkOnly(cmd)
	a.closers, a.result.URL = append(a.closers, inner.closers...), inner.result.URL
	a.result.Time, a.result.Notes = inner.result.Time, inner.result.Notes
	if err != nil {
		return w, err
	}
	w.name, w.stores, w.config = cmd.Name(), inner.opened, inner.configText
	w.dryRun = !w.flags.yes && cmd.Flags().Lookup("yes") != nil
	w.words = slices.Concat([]string{w.name}, cmd.Flags().Args(), flagWords(cmd, "after", "shard-count", "shard", "config", "rate", "json"))
	for _, j := range w.targets {
		if j.policy.Location == time.Local || j.layout.Location == time.Local {
			return w, usagef("a pod's local zone is not this machine's; give %s a timezone by name, such as Europe/Paris", j.describe())
		}
	}
	if zone := cmd.Flags().Lookup("timezone"); zone != nil && strings.TrimSpace(strings.Join(zone.Value.(*value).texts, "")) == "Local" {
		return w, usagef("a pod's local zone is not this machine's; give --timezone a name, such as Europe/Paris")
	}
	if !utf8.Valid(w.config) {
		return w, usagef("the config is not UTF-8, which is all that a manifest can hold; save it as that")
	}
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
	return cmd, cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), makeShard(cmd))
}

// makeShard gives cmd a part of its work, as a pod will, since some checks are only for that.
func makeShard(cmd *cobra.Command) error {
	flags := cmd.Flags()
	for _, name := range []string{"after", "up-to", "shards", "shard", "shard-count"} {
		if flags.Changed(name) {
			return usagef(`the Job gives each pod its part of the work; leave out --%s after "--"`, name)
		}
	}
	for _, name := range []string{"metrics-file", "save-plan"} {
		if flags.Changed(name) {
			return usagef("a file that a pod writes goes with the pod; leave out --%s", name)
		}
	}
	switch tree, gateway := flags.Lookup("recursive"), flags.Lookup("push-gateway"); {
	case gateway != nil && gateway.Value.(*value).secret:
		return usagef("the manifest would show the password in --push-gateway; leave it out, and add it to the manifest from a Secret")
	case tree != nil && !tree.Hidden && tree.Value.String() != "true":
		return usagef("a Job divides a tree, and never one file's history; %s", addRecursive)
	case cmd.Name() != "retain" && flags.Changed("max-remove"):
		return usagef("--max-remove would hold for each shard, and so allow many times as much; leave it out, and check the report of a Job without --yes")
	case cmd.Name() != "retain":
		return flags.Set("after", "./-")
	case !flags.Changed("config") && flags.Lookup("each").Value.String() != "true":
		return usagef("retention needs all of a folder's backups, so a Job shares out only whole targets; give --config or --each")
	}
	return cmp.Or(flags.Set("shard-count", "1"), flags.Set("shard", "0"))
}

// checkOnly runs cmd up to where its work would begin, and ends it there.
func (a *app) checkOnly(cmd *cobra.Command) (c checked, err error) {
	a.instead = func(found checked) {
		c = found
		runtime.Goexit()
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		if cmd.PreRunE != nil {
			err = cmd.PreRunE(cmd, cmd.Flags().Args())
		}
		if err == nil {
			err = cmp.Or[error](cmd.RunE(cmd, cmd.Flags().Args()), usagef("this %s cannot run in shards", cmd.Name()))
		}
	})
	wg.Wait()
	return c, err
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
		case f.Changed && f.Name == "check-locks":
			words = append(words, "--check-locks=false")
		}
	})
	return words
}

// workID tells commands apart by what they choose to change. It leaves out the
// flags that may differ when someone runs a failed or locked shard again.
func workID(cmd *cobra.Command, config []byte) string {
	words := flagWords(cmd, "shards", "shard", "yes", "json", "list", "verbose", "rate", "concurrency", "bypass-governance", "check-locks", "recursive",
		"metrics-file", "push-gateway", "save-plan", "config")
	for _, url := range cmd.Flags().Args() {
		words = append(words, strings.TrimSuffix(url, "/"))
	}
	slices.Sort(words)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", cmd.Name(), words, config))
	return fmt.Sprintf("%x", sum[:6])
}
