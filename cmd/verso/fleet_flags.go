package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// fleetFlags is the flags that give retain many targets.
type fleetFlags struct {
	config, savePlan  string
	each              bool
	shard, shardCount int
}

func (m *fleetFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	fileFlag(cmd, &m.config, "config", "take the targets and their rules from the YAML `FILE`")
	flags.BoolVar(&m.each, "each", false, "a * in the URL is one folder level, and each match is a target")
	flags.Var(countValue(&m.shardCount, 1, math.MaxInt), "shard-count", "share out the targets among `N` runs")
	flags.Var(countValue(&m.shard, 0, math.MaxInt), "shard", "be run `I` of those, counted from 0 (default $"+indexVariable+")")
	fileFlag(cmd, &m.savePlan, "save-plan", "save a dry run's plan in `FILE`, for verso apply")
}

func (m *fleetFlags) isSet() bool { return m.config != "" || m.each }

// checkFleet refuses flags that contradict each other, and settles the shard.
func (a *app) checkFleet(m *fleetFlags, f *sweepFlags) (err error) {
	switch {
	case m.config != "" && m.each:
		return usagef("a * in a config always stands for a folder level; leave out --each")
	case m.savePlan != "" && f.yes:
		return usagef("--save-plan is for a dry run; leave out --yes, and give it to verso apply")
	case m.shardCount == 0 && a.given("shard"):
		return usagef("--shard needs the number of shards; add --shard-count N")
	case m.shardCount > 0 && !m.isSet():
		return usagef("one target cannot be shared out; --shard-count needs --config or --each")
	}
	if perTarget, _ := ruleCommand(); m.config != "" {
		perTarget.Flags().VisitAll(func(flag *pflag.Flag) {
			if a.given(flag.Name) && flag.Name != "allow-empty" {
				err = cmp.Or[error](err, usagef("with --config, the rules come from the file; put %s under its defaults", flag.Name))
			}
		})
	}
	if err != nil || m.shardCount == 0 {
		return err
	}
	// As a flag, it is repeated in a go-ahead command.
	if text := a.getenv(indexVariable); !a.given("shard") && a.cmd.Flags().Set("shard", text) != nil {
		return usagef("--shard-count needs to know which shard to run, and %s is %q; add --shard I", indexVariable, text)
	}
	if m.shard >= m.shardCount {
		return usagef("there is no shard %d: the %s are numbered from 0 to %d", m.shard, counted(m.shardCount, "shard"), m.shardCount-1)
	}
	a.result.Shard = &shardJSON{Index: m.shard, Count: m.shardCount}
	return nil
}

// isMine goes by the URL alone, so a target stays in its shard whatever others come and go.
func (m *fleetFlags) isMine(url string) bool {
	sum := sha256.Sum256([]byte(url))
	return m.shardCount == 0 || binary.BigEndian.Uint64(sum[:])%uint64(m.shardCount) == uint64(m.shard)
}

// fleetJobs returns the config's targets, or that of --each, with any * still in them.
func (a *app) fleetJobs(ctx context.Context, m *fleetFlags, rules *retainFlags, f *sweepFlags) (jobs []retainJob, err error) {
	if m.each {
		j, err := a.retainJob(rules)
		if err != nil {
			return nil, err
		}
		if j.target, err = a.open(ctx, a.args[0]); err != nil {
			return nil, err
		}
		j.written, a.subject = a.args[0], j.url
		a.addSettings(a.storeSettings(j.target))
		jobs = []retainJob{j}
	} else if jobs, err = a.readConfig(ctx, m.config); err != nil {
		return nil, err
	}
	for i := range jobs {
		j := &jobs[i]
		j.allowEmpty = j.allowEmpty || rules.allowEmpty
		if err := cmp.Or(j.findStars(), j.check(f)); err != nil {
			return nil, usagef("%s", strings.TrimPrefix(j.origin+": "+err.Error(), ": "))
		}
	}
	return jobs, a.checkApart(jobs)
}
