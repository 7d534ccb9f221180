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
	// parse returns the text that gives the same value when the command is run again.
	parse func(text string) (string, error)
	texts []string
}

func (v *value) Type() string   { return v.kind }
func (v *value) String() string { return strings.Join(v.texts, ",") }

func (v *value) Set(text string) error {
	if len(v.texts) > 0 && !v.repeats {
		return errors.New("it is given twice; keep one")
	}
	text, err := v.parse(text)
	v.texts = append(v.texts, text)
	return err
}

// guardValues refuses what an unset shell variable leaves of a value: nothing
// if it was quoted, and otherwise the next flag.
func guardValues(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		v, ok := f.Value.(*value)
		if !ok {
			return
		}
		parse := v.parse
		v.parse = func(text string) (string, error) {
			if strings.TrimSpace(text) == "" {
				return "", errors.New("the value is empty, as an unset shell variable would leave it; give one, or leave the flag out")
			}
			if namesFlag(cmd, text) {
				return "", fmt.Errorf("it needs a value, and got the flag %s; is a shell variable unset?", text)
			}
			return parse(text)
		}
		if _, has := cmd.GetFlagCompletionFunc(f.Name); !has {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.NoFileCompletions) // the flag exists, and has none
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
		case "purge", "prune", "retain", "undelete", "restore":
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

func textValue(dst *string) *value {
	return &value{kind: "string", parse: func(text string) (string, error) {
		*dst = text
		return text, nil
	}}
}

func listValue(dst *[]string) *value {
	return &value{kind: "strings", repeats: true, parse: func(text string) (string, error) {
		*dst = append(*dst, text)
		return text, nil
	}}
}

// choiceFlag adds a flag that takes one of a few words.
func choiceFlag[T ~string](cmd *cobra.Command, dst *T, name, usage string, choices ...string) {
	cmd.Flags().Var(&value{kind: strings.Join(choices, "|"), parse: func(text string) (string, error) {
		word := strings.ToLower(strings.TrimSpace(text))
		if !slices.Contains(choices, word) {
			return "", fmt.Errorf("%q is not known; give %s", text, strings.Join(choices, " or "))
		}
		*dst = T(word)
		return word, nil
	}}, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag is new
}

// countValue is always decimal: pflag would read 010 as eight.
func countValue(dst *int, least, most int) *value {
	return &value{kind: "count", parse: func(text string) (string, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		switch {
		case (err != nil || n < least) && most == math.MaxInt:
			return "", fmt.Errorf("%q is not a whole number of %d or more", text, least)
		case err != nil || n < least || n > most:
			return "", fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		*dst = n
		return strconv.Itoa(n), nil
	}}
}

func rateValue(dst *float64) *value {
	return &value{kind: "number", parse: func(text string) (_ string, err error) {
		*dst, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(*dst > 0) || math.IsInf(*dst, 0) {
			return "", fmt.Errorf("%q is not a number above zero; leave the flag out for no cap", text)
		}
		return text, nil
	}}
}

func durationValue(dst *time.Duration) *value {
	return &value{kind: "duration", parse: func(text string) (_ string, err error) {
		*dst, err = timespec.ParseDuration(text)
		return text, err
	}}
}

// warnIfMinutes points out an age that, if months were meant, spares next to nothing.
func (a *app) warnIfMinutes(flag string) {
	text := strings.TrimSpace(a.cmd.Flags().Lookup(flag).Value.String())
	if digits, ok := strings.CutSuffix(text, "m"); ok {
		if n, err := strconv.Atoi(digits); err == nil {
			a.warnf("--%s %s is %s; write months as days, such as 180d.", flag, text, counted(n, "minute"))
		}
	}
}

// moment is a time as it was typed, and as it was read.
type moment struct {
	time.Time
	text string
}

// timeValue reads a time. An age is only provisional until resolve has been called.
func (a *app) timeValue(dst *moment) *value {
	return &value{kind: "time", parse: func(text string) (_ string, err error) {
		dst.text = text
		if dst.Time, err = timespec.ParseTime(text, a.start, a.zone); err == nil && dst.Unix() < 0 {
			err = fmt.Errorf("%q is before 1970; give a later time", text)
		}
		return text, err
	}}
}

// resolve counts an age back from the store's clock, and says how the flag was
// read. A go-ahead command repeats that time, since an age would have moved on.
func (a *app) resolve(ctx context.Context, t target, flag string, m *moment) error {
	if !a.given(flag) {
		return nil
	}
	if age, err := timespec.ParseDuration(m.text); err == nil {
		now, err := vfs.Now(ctx, t.Path)
		if err != nil {
			return err
		}
		m.Time = now.Add(-age)
	}
	if v, ok := a.cmd.Flags().Lookup(flag).Value.(*value); ok {
		v.texts = []string{m.Format(time.RFC3339Nano)}
	}
	a.result.Time = m.Time
	a.notef("Reading --%s %s as %s.", flag, printable(m.text), m.In(a.zone).Format("2006-01-02 15:04:05 -07:00 (MST)"))
	return nil
}
