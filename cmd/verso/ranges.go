package main

import (
	"context"
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

// indexVariable is where an Indexed Job of Kubernetes tells a pod its number.
const indexVariable = "JOB_COMPLETION_INDEX"

// shardJSON says which shard a run was.
type shardJSON struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Bounds is the same for all shards of one split.
	Bounds string `json:"bounds,omitempty"`
	// Work is the same for all runs that were asked to do the same.
	Work string `json:"work"`
}

// rangeFlags is the flags that limit a command to part of a tree.
type rangeFlags struct {
	after, upTo, file string
	index             int
	// part names the range in a sentence. It is empty without these flags.
	part string
}

// addRange adds --after, --up-to, --shards and --shard. They set
// f.options.KeyRange before the command runs, for the tree of its first argument.
func (f *sweepFlags) addRange(a *app, cmd *cobra.Command) {
	flags, r := cmd.Flags(), &f.keys
	flags.Var(textValue(&r.after), "after", "only names below the URL that sort after `KEY`")
	flags.Var(textValue(&r.upTo), "up-to", "only names up to and including `KEY`")
	flags.Var(textValue(&r.file), "shards", "only one shard of those in `FILE`, which verso split prints")
	flags.Var(countValue(&r.index, 0, math.MaxInt), "shard", "run shard `I`, counted from 0 (default $"+indexVariable+")")
	_ = cmd.RegisterFlagCompletionFunc("shards", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)) // the flag is new
	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		a.cmd = cmd
		switch byHand := r.after != "" || r.upTo != ""; {
		case r.file == "" && a.given("shard"):
			return usagef("--shard needs the file of bounds; add --shards FILE, which verso split prints")
		case r.file != "" && byHand:
			return usagef("--shards sets the range itself; leave out --after and --up-to")
		case r.file != "":
			f.options.KeyRange, err = a.shardRange(cmd.Context(), r, args[0])
		case byHand:
			f.options.KeyRange, err = a.typedRange(cmd.Context(), r, args[0])
		}
		return err
	}
}

func (a *app) shardRange(ctx context.Context, r *rangeFlags, url string) (keys vfs.KeyRange, err error) {
	file, err := readBounds(r.file)
	if err != nil {
		return keys, err
	}
	if !a.given("shard") {
		text := a.getenv(indexVariable)
		if strings.TrimSpace(text) == "" {
			return keys, usagef("--shards needs to know which shard to run; add --shard I, or set %s", indexVariable)
		}
		// As a flag, it is repeated in a go-ahead command.
		if a.cmd.Flags().Set("shard", text) != nil {
			return keys, usagef("%s is %q, which is not the number of a shard", indexVariable, text)
		}
	}
	if r.index >= file.Shards {
		return keys, usagef("there is no shard %d: %s has %s, numbered from 0 to %d", r.index, printable(r.file), counted(file.Shards, "shard"), file.Shards-1)
	}
	a.result.Shard = &shardJSON{Index: r.index, Count: file.Shards, Bounds: file.hash()}
	t, err := a.open(ctx, url)
	if err != nil {
		return keys, err
	}
	// The bounds are names, which are the same with and without the history.
	if withVersions(file.URL, "") != withVersions(t.url, "") {
		return keys, usagef("%s was made for %s, not for %s; make another with verso split", printable(r.file), printable(file.URL), t.url)
	}
	if whole, err := filepath.Abs(r.file); err == nil {
		// A go-ahead command may be pasted in another folder.
		a.cmd.Flags().Lookup("shards").Value.(*value).texts = []string{whole} //nolint:forcetypeassert // addRange made it
	}
	r.part = "shard " + number(r.index)
	keys.After, keys.UpTo = file.split().Range(r.index)
	return keys, nil
}

func (a *app) typedRange(ctx context.Context, r *rangeFlags, url string) (keys vfs.KeyRange, err error) {
	t, err := a.open(ctx, url)
	if err != nil {
		return keys, err
	}
	if keys.After, err = t.bound("--after", r.after); err != nil {
		return keys, err
	}
	if keys.UpTo, err = t.bound("--up-to", r.upTo); err != nil {
		return keys, err
	}
	if keys.UpTo != "" && keys.After >= keys.UpTo {
		return keys, usagef("no name sorts after %s and up to %s; --after takes the lower bound, and names are compared byte by byte", shellJoin(keys.After), shellJoin(keys.UpTo))
	}
	r.part = "this key range"
	return keys, nil
}

var startsAsURL = regexp.MustCompile(`^\w+://`)

// bound refuses a bound that does not start below the URL. It would sort before
// or after nearly every name, and so select all or nothing. "./" says that it does.
func (t target) bound(flag, text string) (string, error) {
	name, literal := strings.CutPrefix(text, "./")
	switch {
	case literal && name == "":
		return "", usagef("%s ./ names nothing below the URL; is a shell variable unset?", flag)
	case literal:
		return name, nil
	}
	for _, end := range t.ends() {
		if below, ok := strings.CutPrefix(text, end); ok && below != "" {
			return "", usagef("%s %s repeats the end of the URL, but a bound starts below it; give %s, or %s if that folder is there twice",
				flag, shellJoin(text), shellJoin(below), shellJoin("./"+text))
		} else if ok {
			return "", usagef("%s %s is the tree itself; give a name below the URL, or %s if that folder is there twice", flag, shellJoin(text), shellJoin("./"+text))
		}
	}
	if startsAsURL.MatchString(text) || strings.HasPrefix(text, "/") {
		return "", usagef("%s takes a name below the URL, such as 2026/03, and %s is not one; if a name does start so, put ./ before it", flag, shellJoin(text))
	}
	return text, nil
}

func errRangeOfFile(folderAdvice string) error {
	return usagef("a key range divides a tree, and never one file's history; leave it out, or %s", folderAdvice)
}

// where names what a command works on: the tree, or part of it.
func (f *sweepFlags) where(t target) string {
	if f.keys.part == "" {
		return t.url
	}
	return f.keys.part + " of " + t.url
}

// treeIsEmpty is for a run that found nothing. An empty range of a tree that has files is no slip.
func (f *sweepFlags) treeIsEmpty(ctx context.Context, t target) bool {
	return f.keys.part == "" || !t.hasFolder(ctx)
}
