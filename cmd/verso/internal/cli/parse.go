package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/versofs/versofs/cmd/verso/internal/result"
)

// parse reads a command line, and returns its first mistake. It goes on past that,
// because a mistake is a failed run, which --json and the metrics must show.
func (f *Flags) parse(args []string) (mistake error) {
	for len(args) > 0 {
		word := args[0]
		n := 1
		switch {
		case word == "--":
			f.BeforeDash = len(f.Args)
			f.Args = append(f.Args, args[1:]...)
			return mistake
		case word == "-" || !strings.HasPrefix(word, "-"):
			f.Args = append(f.Args, word)
		default:
			var err error
			n, err = f.parseFlag(args)
			mistake = cmp.Or(mistake, err)
		}
		args = args[n:]
	}
	return mistake
}

// parseFlag reads the flag that args starts with, and returns how many words that took.
func (f *Flags) parseFlag(args []string) (int, error) {
	// Only a long flag takes a value.
	name, long := strings.CutPrefix(args[0], "--")
	mayTakeNext := long && !strings.Contains(name, "=") && len(args) > 1
	n := 1
	switch {
	case !mayTakeNext:
	case !f.Has(name):
		if !strings.HasPrefix(args[1], "-") {
			n = 2 // it is more likely a value than the URL
		}
	case f.IsSwitch(name):
	case f.namesFlag(args[1]):
		return 1, f.setFromLine(name, args[1]) // which fails, and the next flag keeps its meaning
	default:
		n = 2
	}
	err := f.set.ParseAll(args[:n], func(flag *pflag.Flag, text string) error { return f.setFromLine(flag.Name, text) })
	if unknown, ok := As[*pflag.NotExistError](err); ok {
		return n, f.whyUnknown(unknown)
	}
	return n, err
}

func (f *Flags) setFromLine(name, text string) error {
	if err := f.Set(name, text); err != nil {
		return result.Usagef("--%s: %v", name, err)
	}
	return nil
}

func (f *Flags) whyUnknown(err *pflag.NotExistError) error {
	switch {
	case f.UnknownAdvice != "":
		return result.Usagef("%v; %s", err, f.UnknownAdvice)
	case err.GetSpecifiedName() == "endpoint-url":
		return result.Usagef("%v; write --endpoint", err)
	case err.GetSpecifiedName() == "dry-run":
		return result.Usagef("this command has no dry run, so nothing was done")
	}
	return err
}

func (f *Flags) namesFlag(word string) bool {
	if name, long := strings.CutPrefix(word, "--"); long {
		name, _, _ = strings.Cut(name, "=")
		return f.Has(name)
	}
	return len(word) == 2 && word[0] == '-' && f.set.ShorthandLookup(word[1:]) != nil
}
