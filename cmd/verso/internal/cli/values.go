package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
)

// Value is a flag that a function parses.
type Value struct {
	// Kind names the value in the help, unless the usage does.
	Kind    string
	Parse   func(text string) error
	Repeats bool
	// Choices is what a shell completes it with, and IsFile has it complete files.
	Choices []string
	IsFile  bool

	flags *Flags
	// text gives the last value when the command is run again.
	text   string
	secret bool
}

// Type is for pflag.
func (v *Value) Type() string { return v.Kind }

// String is for pflag, which takes it for the default.
func (v *Value) String() string { return "" }

// Set refuses what an unset shell variable leaves of a value: nothing if it was
// quoted, and otherwise the next flag.
func (v *Value) Set(text string) error {
	switch {
	case v.text != "" && !v.Repeats:
		return errors.New("it is given twice; keep one")
	case strings.TrimSpace(text) == "":
		return errors.New("the value is empty, as an unset shell variable would leave it; give one, or leave the flag out")
	case v.flags.namesFlag(text):
		return fmt.Errorf("it needs a value, and got the flag %s; is a shell variable unset?", text)
	}
	v.text = text
	return v.Parse(text)
}

// Parsed is a flag whose value parse puts into dst.
func Parsed[T any](kind string, dst *T, parse func(text string) (T, error)) *Value {
	return &Value{Kind: kind, Parse: func(text string) (err error) {
		*dst, err = parse(text)
		return err
	}}
}

// Text is any text.
func Text(dst *string) *Value {
	return Parsed("string", dst, func(text string) (string, error) { return text, nil })
}

// List is any text, each time that it is given.
func List(dst *[]string) *Value {
	return &Value{Kind: "strings", Repeats: true, Parse: func(text string) error {
		*dst = append(*dst, text)
		return nil
	}}
}

// Choice is one of a few words.
func Choice[T ~string](dst *T, choices ...string) *Value {
	v := Parsed(strings.Join(choices, "|"), dst, func(text string) (T, error) {
		word := strings.ToLower(strings.TrimSpace(text))
		if !slices.Contains(choices, word) {
			return "", fmt.Errorf("%q is not known; give %s", text, strings.Join(choices, " or "))
		}
		return T(word), nil
	})
	v.Choices = choices
	return v
}

// Count is a whole number. It is always decimal: pflag would read 010 as eight.
func Count(dst *int, least, most int) *Value {
	return Parsed("count", dst, func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		switch {
		case err == nil && n >= least && n <= most:
			return n, nil
		case most == math.MaxInt:
			return 0, fmt.Errorf("%q is not a whole number of %d or more", text, least)
		}
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
	})
}

// Duration is a duration, also in days or years.
func Duration(dst *time.Duration) *Value { return Parsed("duration", dst, timespec.ParseDuration) }

// File is a local file. Its name is made absolute, since a go-ahead command may be
// pasted in another folder.
func File(dst *string) *Value {
	v := &Value{Kind: "file", IsFile: true}
	v.Parse = func(text string) (err error) {
		*dst, err = LocalFile(text)
		v.text = *dst
		return err
	}
	return v
}

var losses = map[string]vfs.Loss{"encryption": vfs.LossEncryption, "locks": vfs.LossLocks, "metadata": vfs.LossMetadata}

// AllowLoss declares --allow-loss. It takes every name on every command, so that a script
// can give all its commands the same flags. offered are those that matter to this one.
func (f *Flags) AllowLoss(allowed *vfs.Loss, usage string, offered ...string) {
	parse := func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			loss, known := losses[strings.ToLower(strings.TrimSpace(word))]
			if !known {
				return fmt.Errorf("%q is not known; give %s", word, strings.Join(offered, " or "))
			}
			*allowed |= loss
		}
		return nil
	}
	f.Var(&Value{Kind: strings.Join(offered, "|"), Repeats: true, Choices: offered, Parse: parse}, "allow-loss", usage)
}
