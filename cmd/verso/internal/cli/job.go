package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
)

// IndexVariable is where an Indexed Job of Kubernetes tells a pod its number.
const IndexVariable = "JOB_COMPLETION_INDEX"

// ShardIndex returns what --shard was given, or else what the variable says.
func (e *Env) ShardIndex() (int, error) {
	text := cmp.Or(e.Flags.Setting("shard").Text, e.Getenv(IndexVariable))
	index, err := strconv.Atoi(strings.TrimSpace(text))
	switch {
	case strings.TrimSpace(text) == "":
		return 0, result.Usagef("this run needs to know which shard it is; add --shard I, or set %s", IndexVariable)
	case err != nil || index < 0:
		return 0, result.Usagef("%s is %q, which is not the number of a shard", IndexVariable, text)
	}
	return index, nil
}

// BeShard makes the run one of count shards, and returns which.
func (e *Env) BeShard(count int) (*result.Shard, error) {
	index, err := e.ShardIndex()
	if err != nil {
		return nil, err
	}
	if index >= count {
		return nil, result.Usagef("there is no shard %d: the shards are numbered from 0 to %d", index, count-1)
	}
	e.Flags.Repeat("shard", strconv.Itoa(index))
	e.Result.Shard = &result.Shard{Index: index, Count: count}
	return e.Result.Shard, nil
}

// mayDiffer is the flags that may differ when someone runs a failed or locked shard again.
var mayDiffer = []string{
	"shards", "shard", "yes", "dry-run", "expect", "json", "list", "verbose", "short-help", "rate", "bwlimit", "concurrency",
	"bypass-governance", "check-locks", "recursive", "metrics-file", "push-gateway", "save-plan", "config",
}

// workID tells commands apart by what they choose to change.
func (e *Env) workID() string {
	var words []string
	for _, s := range e.Flags.Settings(mayDiffer...) {
		words = append(words, s.Word())
	}
	for _, url := range e.Flags.Args {
		words = append(words, strings.TrimSuffix(url, "/"))
	}
	slices.Sort(words)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", e.Result.Command, words, e.config))
	return fmt.Sprintf("%x", sum[:6])
}

// PodCommand is the command that a Job's pods are to run. It can be checked, and not run.
type PodCommand struct {
	Name string
	// Memory is the command's PodMemory.
	Memory int
	Flags  *Flags

	call *call
}

// ParsePodCommand refuses what is no command that runs in shards.
func (e *Env) ParsePodCommand(args []string) (*PodCommand, error) {
	root := e.commands.root
	c, rest := e.commands.find(args)
	switch {
	case c == nil && args[0] == root.Name():
		return nil, result.Usagef(`the image runs verso itself; start with the command after "--", such as purge`)
	case c == nil:
		return nil, unknownCommand(root, args)
	case c.PodMemory == 0:
		return nil, result.Usagef("a Job cannot run %s; it runs %s", c.name, strings.Join(e.commands.divisible(), ", "))
	}
	if err := c.parse(rest); err != nil {
		return nil, err
	}
	if err := e.Flags.passURLFlags(c.flags); err != nil {
		return nil, err
	}
	if c.wantsHelp() {
		return nil, result.Usagef("a pod would only print the help; see verso %s --help", c.name)
	}
	return &PodCommand{Name: c.name, Memory: c.PodMemory, Flags: c.flags, call: c}, nil
}

// Check puts the command through all of its own checks. What it opens and notes is e's.
func (p *PodCommand) Check(ctx context.Context, e *Env) (Division, error) {
	inner := *e
	inner.Flags = p.Flags
	inner.InJob = true
	if err := inner.check(ctx, p.call); err != nil {
		return Division{}, err
	}
	return p.call.work.(Divisible).Division(), nil
}

func (c *catalog) divisible() (names []string) {
	for _, call := range c.calls {
		if call.PodMemory > 0 {
			names = append(names, call.name)
		}
	}
	slices.Sort(names)
	return names
}

// DetailsOf returns empty details for a command, or nil if it has none.
func (e *Env) DetailsOf(command string) result.Details {
	for _, c := range e.commands.calls {
		if c.name == command && c.Details != nil {
			return c.Details()
		}
	}
	return nil
}
