package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
)

// value is a flag that a function parses.
type value struct {
	kind    string
	repeats bool
	parse   func(text string) error
	// texts gives the same value when the command is run again.
	texts []string
	// secret keeps it out of that command.
	secret bool
	// cmd is the command that has the flag.
	cmd *cobra.Command
}

func (v *value) Type() string   { return v.kind }
func (v *value) String() string { return strings.Join(v.texts, ",") }

// Set refuses what an unset shell variable leaves of a value: nothing if it was
// quoted, and otherwise the next flag.
func (v *value) Set(text string) error {
	switch {
	case len(v.texts) > 0 && !v.repeats:
		return errors.New("it is given twice; keep one")
	case strings.TrimSpace(text) == "":
		return errors.New("the value is empty, as an unset shell variable would leave it; give one, or leave the flag out")
	case namesFlag(v.cmd, text):
		return fmt.Errorf("it needs a value, and got the flag %s; is a shell variable unset?", text)
	}
	v.texts = append(v.texts, text)
	return v.parse(text)
}

// adoptValues tells each value its command, and keeps a shell from completing it with files.
func adoptValues(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if v, ok := f.Value.(*value); ok {
			v.cmd = cmd
			_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.NoFileCompletions) // a flag with choices keeps them
		}
	})
}

func namesFlag(cmd *cobra.Command, text string) bool {
	if name, long := strings.CutPrefix(text, "--"); long {
		name, _, _ = strings.Cut(name, "=")
		return cmd.Flags().Lookup(name) != nil
	}
	return len(text) == 2 && text[0] == '-' && cmd.Flags().ShorthandLookup(text[1:]) != nil
}

func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errs.As[*pflag.NotExistError](err); ok && slices.Contains([]string{"dry-run", "dryrun", "n"}, unknown.GetSpecifiedName()) {
		switch cmd.Name() {
		case "purge", "prune", "retain", "apply", "undelete", "restore", "sync":
			return usagef("%s has no flag for a dry run, because it is one without --yes; leave out both", cmd.Name())
		}
	}
	if bad, ok := errs.As[*pflag.InvalidValueError](err); ok {
		if _, ours := bad.GetFlag().Value.(*value); !ours {
			return usagef("--%s takes no value", bad.GetFlag().Name)
		}
		return usagef("--%s: %v", bad.GetFlag().Name, bad.Unwrap())
	}
	return err
}

// parsed is a flag whose value parse puts into dst.
func parsed[T any](kind string, dst *T, parse func(text string) (T, error)) *value {
	return &value{kind: kind, parse: func(text string) (err error) {
		*dst, err = parse(text)
		return err
	}}
}

func textValue(dst *string) *value {
	return parsed("string", dst, func(text string) (string, error) { return text, nil })
}

func listValue(dst *[]string) *value {
	return &value{kind: "strings", repeats: true, parse: func(text string) error {
		*dst = append(*dst, text)
		return nil
	}}
}

// choiceFlag adds a flag that takes one of a few words.
func choiceFlag[T ~string](cmd *cobra.Command, dst *T, name, usage string, choices ...string) {
	cmd.Flags().Var(parsed(strings.Join(choices, "|"), dst, func(text string) (T, error) {
		if word := strings.ToLower(strings.TrimSpace(text)); slices.Contains(choices, word) {
			return T(word), nil
		}
		return "", fmt.Errorf("%q is not known; give %s", text, strings.Join(choices, " or "))
	}), name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag is new
}

// countValue is always decimal: pflag would read 010 as eight.
func countValue(dst *int, least, most int) *value {
	return parsed("count", dst, func(text string) (int, error) {
		if n, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && n >= least && n <= most {
			return n, nil
		}
		if most == math.MaxInt {
			return 0, fmt.Errorf("%q is not a whole number of %d or more", text, least)
		}
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
	})
}

func parseRate(text string) (float64, error) {
	if rate, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && rate > 0 && !math.IsInf(rate, 0) {
		return rate, nil
	}
	return 0, fmt.Errorf("%q is not a number above zero; leave the flag out for no cap", text)
}

func durationValue(dst *time.Duration) *value { return parsed("duration", dst, timespec.ParseDuration) }

// timeValue reads a time. An age is only provisional until resolve has been called.
func (a *app) timeValue(dst *time.Time) *value {
	return parsed("time", dst, func(text string) (time.Time, error) {
		t, err := timespec.ParseTime(text, a.start, a.zone)
		if err == nil && t.Unix() < 0 {
			err = fmt.Errorf("%q is before 1970; give a later time", text)
		}
		return t, err
	})
}

// resolve counts an age back from the store's clock, and says how the flag was
// read. A go-ahead command repeats that time, since an age would have moved on.
func (a *app) resolve(ctx context.Context, t target, flag string, at *time.Time) error {
	v, ok := a.cmd.Flags().Lookup(flag).Value.(*value)
	if !ok || !a.given(flag) {
		return nil
	}
	typed := v.String()
	if age, err := timespec.ParseDuration(typed); err == nil {
		now, err := vfs.Now(ctx, t.Path)
		if err != nil {
			return err
		}
		*at = now.Add(-age)
		if a.result.Shard != nil {
			return usagef("each shard would read --%s %s as another time; give them all the same one, such as %s", flag, printable(typed), a.stamp(*at))
		}
	}
	v.texts, a.result.Time = []string{at.Format(time.RFC3339Nano)}, *at
	a.notef("Reading --%s %s as %s.", flag, printable(typed), at.In(a.zone).Format("2006-01-02 15:04:05 -07:00 (MST)"))
	return nil
}
