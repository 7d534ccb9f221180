package fleet

import (
	"context"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs/retention"
)

// Target is a folder of backups, and its rules.
type Target struct {
	cli.Target
	Rules *rules.Rules
	// Plan is set if all has been decided already. Its Rules are then empty.
	Plan *retention.Plan
	// IsPattern says that each * in the URL stands for a folder level.
	IsPattern bool
	// origin is its line in a config.
	origin string
	// mayBeMissing is its own allow-empty. One for all targets would let a typo pass.
	mayBeMissing bool
	// doubt says why it must not be thinned: it may be another target's folder.
	doubt error
}

func (t *Target) describe() string {
	if t.origin == "" {
		return t.URL
	}
	return t.URL + " (" + t.origin + ")"
}

// blame makes any trouble with a config's target a mistake in its line.
func (t *Target) blame(ctx context.Context, e *cli.Env, err error) error {
	if t.origin == "" {
		return err
	}
	cause := e.Explain(ctx, err)
	p := result.Exitf(result.ExitUsage, result.KindUsage, "%s: %s", t.origin, cause.Message)
	p.Flag = cause.Flag
	return p
}

// findStars notes whether a URL is a pattern. With escaped=true it is exact, as everywhere.
func (t *Target) findStars() error {
	if t.IsExact() {
		return nil
	}
	whole := 0
	for element := range strings.SplitSeq(cli.KeyOf(t.Path), "/") {
		if element == "*" {
			whole++
		}
	}
	t.IsPattern = whole > 0
	if whole != strings.Count(t.Typed, "*") {
		return result.Usagef("in %s, a * must stand alone for one whole folder level, as in s3://bucket/clusters/*/etcd", ui.Printable(t.Typed))
	}
	return nil
}

// assign refuses two targets that overlap while neither is more specific, and names their lines.
func assign(targets []Target) (*retention.Assignment, error) {
	trees := make([]retention.Target, len(targets))
	for i, t := range targets {
		trees[i] = retention.Target{Root: t.Path, IsPattern: t.IsPattern, MayBeMissing: t.mayBeMissing}
	}
	assignment, err := retention.Assign(trees)
	if overlap, ok := cli.As[*retention.OverlapError](err); ok {
		return nil, result.Usagef("%s overlaps %s; targets may share a folder only if one is the other with names in the place of *",
			targets[overlap.Second].describe(), targets[overlap.First].describe())
	}
	return assignment, err
}

func (t *Target) withRules() retention.Target {
	return retention.Target{Root: t.Path, Layout: t.Rules.Layout, Policy: t.Rules.Policy}
}

// checkDistinct refuses two targets that turn out to be one folder, and names their lines.
// Where that stays open, it sets their doubt.
func checkDistinct(ctx context.Context, targets []Target, unlisted []retention.Unlisted) error {
	doubts, err := compare(ctx, targets, unlisted)
	for i, doubt := range doubts {
		targets[i].doubt = doubt
	}
	if overlap, ok := cli.As[*retention.OverlapError](err); ok {
		return result.Usagef("%s lists the same versions as %s, so they seem to be one folder; "+
			"write one address for one server, or if one is a replica, let the role read or give it a config of its own",
			targets[overlap.Second].describe(), targets[overlap.First].describe())
	}
	return err
}

// compare goes by the targets' plans if they have any, and else by their rules.
func compare(ctx context.Context, targets []Target, unlisted []retention.Unlisted) (doubts map[int]error, _ error) {
	var trees []retention.Target
	var plans []retention.Planned
	for _, t := range targets {
		if t.Plan != nil {
			plans = append(plans, retention.Planned{Root: t.Path, Plan: *t.Plan})
		} else {
			trees = append(trees, t.withRules())
		}
	}
	if plans != nil {
		return retention.CheckDistinctPlans(ctx, plans)
	}
	return retention.CheckDistinct(ctx, trees, unlisted...)
}
