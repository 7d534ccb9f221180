package sweep

import (
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Range is the flags that limit a command to part of a tree.
type Range struct {
	after, upTo string
	boundsFile  string
	// part names the range in a sentence. It is empty for a whole tree.
	part string
}

// RangeHelp describes the flags, for the help of the command that makes shards.
const RangeHelp = `These flags limit a command on a tree to a part of it:
  --shards FILE   only one shard of those in FILE, which verso split prints
  --shard I       run shard I, counted from 0 (default $` + cli.IndexVariable + `)
  --after KEY     only names below the URL that sort after KEY
  --up-to KEY     only names up to and including KEY`

// AddRange declares the flags.
func (r *Range) AddRange(flags *cli.Flags) {
	flags.Var(cli.Text(&r.after), "after", "only names below the URL that sort after `KEY`")
	flags.Var(cli.Text(&r.upTo), "up-to", "only names up to and including `KEY`")
	file := cli.Text(&r.boundsFile)
	file.IsFile = true
	flags.Var(file, "shards", "only one shard of those in `FILE`, which verso split prints")
	flags.Var(cli.Count(new(int), 0, math.MaxInt), "shard", "run shard `I`, counted from 0 (default $"+cli.IndexVariable+")")
	flags.Aside("For part of a tree: --shards, --shard, --after and --up-to; see verso help split.", "after", "up-to", "shards", "shard")
}

// IsPart reports whether the command works on a part of its tree.
func (r *Range) IsPart() bool { return r.part != "" }

// KeyRange returns the library's option.
func (r *Range) KeyRange() vfs.SweepOption { return vfs.WithKeyRange(r.after, r.upTo) }

// Where names what a command works on: the tree, or part of it.
func (r *Range) Where(t cli.Target) string {
	if !r.IsPart() {
		return t.URL
	}
	return r.part + " of " + t.URL
}

// TreeIsEmpty is for a run that found nothing. An empty range of a tree that has files is no slip.
func (r *Range) TreeIsEmpty(look *cli.Look) bool { return !r.IsPart() || !look.IsFolder() }

// RefuseRange is for a command on one file.
func (r *Range) RefuseRange(e *cli.Env, folderAdvice string) error {
	switch {
	case e.InJob:
		return result.Usagef("a Job divides a tree, and never one file's history; %s", folderAdvice)
	case r.IsPart():
		return result.Usagef("a key range divides a tree, and never one file's history; leave it out, or %s", folderAdvice)
	}
	return nil
}

// settle turns the flags into two bounds.
func (r *Range) settle(e *cli.Env, t cli.Target) error {
	byHand := r.after != "" || r.upTo != ""
	switch {
	case e.InJob:
		r.part = "a shard"
	case r.boundsFile == "" && e.Flags.Given("shard"):
		return result.Usagef("--shard needs the file of bounds; add --shards FILE, which verso split prints")
	case r.boundsFile != "" && byHand:
		return result.Usagef("--shards sets the range itself; leave out --after and --up-to")
	case r.boundsFile != "":
		return r.settleShard(e, t)
	case byHand:
		return r.settleTyped(t)
	}
	return nil
}

func (r *Range) settleShard(e *cli.Env, t cli.Target) error {
	bounds, err := readBounds(r.boundsFile)
	if err != nil {
		return err
	}
	shard, err := e.BeShard(len(bounds.Bounds) + 1)
	if err != nil {
		return err
	}
	shard.Bounds = hashBounds(bounds)
	// The bounds are names, which are the same with and without the history.
	if cli.WithVersions(bounds.URL, "") != cli.WithVersions(t.URL, "") {
		return result.Usagef("%s was made for %s, not for %s; make another with verso split",
			ui.Printable(r.boundsFile), ui.Printable(bounds.URL), t.URL)
	}
	if whole, err := filepath.Abs(r.boundsFile); err == nil {
		e.Flags.Repeat("shards", whole) // a go-ahead command may be pasted in another folder
	}
	r.part = "shard " + ui.Number(shard.Index)
	r.after, r.upTo = bounds.Range(shard.Index)
	return nil
}

func (r *Range) settleTyped(t cli.Target) (err error) {
	if r.after, err = typedBound(t, "--after", r.after); err != nil {
		return err
	}
	if r.upTo, err = typedBound(t, "--up-to", r.upTo); err != nil {
		return err
	}
	if r.upTo != "" && r.after >= r.upTo {
		return result.Usagef("no name sorts after %s and up to %s; --after takes the lower bound, and names are compared byte by byte",
			ui.ShellJoin(r.after), ui.ShellJoin(r.upTo))
	}
	r.part = "this key range"
	return nil
}

var startsAsURL = regexp.MustCompile(`^\w+://`)

// typedBound refuses a bound that does not start below the URL. It would sort before
// or after nearly every name, and so select all or nothing. "./" says that it does.
func typedBound(t cli.Target, flag, text string) (string, error) {
	name, literal := strings.CutPrefix(text, "./")
	switch {
	case literal && name == "":
		return "", result.Usagef("%s ./ names nothing below the URL; is a shell variable unset?", flag)
	case literal:
		return name, nil
	}
	for _, end := range endsOf(t) {
		switch below, repeats := strings.CutPrefix(text, end); {
		case repeats && below != "":
			return "", result.Usagef("%s %s repeats the end of the URL, but a bound starts below it; give %s, or %s if that folder is there twice",
				flag, ui.ShellJoin(text), ui.ShellJoin(below), ui.ShellJoin("./"+text))
		case repeats:
			return "", result.Usagef("%s %s is the tree itself; give a name below the URL, or %s if that folder is there twice",
				flag, ui.ShellJoin(text), ui.ShellJoin("./"+text))
		}
	}
	if startsAsURL.MatchString(text) || strings.HasPrefix(text, "/") {
		return "", result.Usagef("%s takes a name below the URL, such as 2026/03, and %s is not one; if a name does start so, put ./ before it",
			flag, ui.ShellJoin(text))
	}
	return text, nil
}
