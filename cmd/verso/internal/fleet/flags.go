// Package fleet gives a command many targets: from a config, or from a URL with a *.
// It runs them side by side, and adds up their results.
package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
)

// Flags is the flags that give a command many targets.
type Flags struct {
	config     string
	each       bool
	shardCount int
}

// Add declares the flags.
func (f *Flags) Add(flags *cli.Flags) {
	flags.Var(cli.File(&f.config), "config", "take the targets and their rules from the YAML `FILE`")
	flags.Bool(&f.each, "each", "a * in the URL is one folder level, and each match is a target")
	flags.Var(cli.Count(&f.shardCount, 1, math.MaxInt), "shard-count", "share out the targets among `N` runs")
	flags.Var(cli.Count(new(int), 0, math.MaxInt), "shard", "be run `I` of those, counted from 0 (default $"+cli.IndexVariable+")")
	flags.Aside("For a share of the targets: --shard-count and --shard; see verso help job.", "shard-count", "shard")
}

// Label gives a fleet's metrics the config, or the URL that has the *.
func (f *Flags) Label(_ *cli.Env, run *metrics.Run) {
	if f.config != "" || f.each {
		run.Config = cmp.Or(f.config, run.Target)
		run.Target = ""
	}
}

// Check opens the targets of the command line or of its config, and sends no request.
// own is the rules of the command line. check completes each target's rules, and may refuse it.
func (f *Flags) Check(ctx context.Context, e *cli.Env, own *rules.Rules, check func(*Target) error) (*Fleet, error) {
	if err := f.checkFlags(e); err != nil {
		return nil, err
	}
	fleet := &Fleet{IsMany: f.config != "" || f.each}
	var err error
	if f.shardCount > 0 {
		if fleet.shard, err = e.BeShard(f.shardCount); err != nil {
			return nil, err
		}
	}
	if fleet.Targets, err = f.targets(ctx, e, own); err != nil {
		return nil, err
	}
	for i := range fleet.Targets {
		t := &fleet.Targets[i]
		t.Rules.AllowEmpty = t.Rules.AllowEmpty || own.AllowEmpty
		if fleet.IsMany {
			err = t.findStars()
		}
		if err = cmp.Or(err, check(t)); err != nil {
			return nil, t.blame(ctx, e, err)
		}
		e.NoteIfLocal(t.Target)
	}
	if fleet.IsMany {
		fleet.assignment, err = assign(fleet.Targets)
	}
	return fleet, err
}

func (f *Flags) checkFlags(e *cli.Env) error {
	many := f.config != "" || f.each
	switch {
	case f.config != "" && f.each:
		return result.Usagef("a * in a config always stands for a folder level; leave out --each")
	case f.shardCount == 0 && e.Flags.Given("shard"):
		return result.Usagef("--shard needs the number of shards; add --shard-count N")
	case f.shardCount > 0 && !many:
		return result.Usagef("one target cannot be shared out; --shard-count needs --config or --each")
	case e.InJob && !many:
		return result.Usagef("retention needs all of a folder's backups, so a Job shares out only whole targets; give --config or --each")
	case f.config == "":
		return cli.CheckArgs(e.Result.Command, e.Flags.Args, "a URL")
	case len(e.Flags.Args) > 0:
		return result.Usagef("with --config, the URLs come from the file; leave out the argument")
	}
	for _, name := range rules.Names(e.System) {
		if e.Flags.Given(name) && name != "allow-empty" {
			return result.Usagef("with --config, the rules come from the file; put %s under its defaults", name)
		}
	}
	return nil
}

func (f *Flags) targets(ctx context.Context, e *cli.Env, own *rules.Rules) ([]Target, error) {
	if f.config != "" {
		return readConfig(ctx, e, f.config)
	}
	t, err := e.Open(ctx, e.Flags.Args[0])
	return []Target{{Target: t, Rules: own}}, err
}

// isMine goes by the URL alone, so a target stays in its shard whatever others come and go.
func isMine(shard *result.Shard, url string) bool {
	sum := sha256.Sum256([]byte(url))
	return shard == nil || binary.BigEndian.Uint64(sum[:])%uint64(shard.Count) == uint64(shard.Index)
}
