package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// Flags is the flags of a command, or of a target in a config, and what they were given.
type Flags struct {
	// Args is the arguments.
	Args []string
	// BeforeDash is how many of them came before "--", or -1 without one.
	BeforeDash int
	// UnknownAdvice, if set, is what to say about a flag that does not exist.
	UnknownAdvice string

	set   *pflag.FlagSet
	clock ui.Terminal
	// settings is the flags that were given, in their order.
	settings []Setting
	aside    []string
	// applied is those of urlFlags that a URL has taken.
	applied []string
	footer  string

	json, verbose, help, shortHelp bool
	dryRun                         dryRunFlags
	metrics                        metricsFlags
}

// Setting is a flag that was given, as it is to be given again.
type Setting struct {
	Name, Text string
	// IsSwitch says that the flag takes no value. Text is then "true" or "false".
	IsSwitch bool
	// IsSecret says that Text must not be shown.
	IsSecret bool
}

// Word writes the setting as one word.
func (s Setting) Word() string {
	if s.IsSwitch && s.Text == "true" {
		return "--" + s.Name
	}
	return "--" + s.Name + "=" + s.Text
}

// NewFlags returns an empty set.
func NewFlags(sys System) *Flags {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SortFlags = false
	return &Flags{BeforeDash: -1, set: set, clock: sys.Terminal}
}

// Bool declares a switch.
func (f *Flags) Bool(dst *bool, name, usage string) { f.set.BoolVar(dst, name, false, usage) }

// BoolP declares a switch that also has a letter. The help leaves out one without a usage.
func (f *Flags) BoolP(dst *bool, name, letter, usage string) {
	f.set.BoolVarP(dst, name, letter, false, usage)
	f.set.Lookup(name).Hidden = usage == ""
}

// Recursive declares -r.
func (f *Flags) Recursive(dst *bool, usage string) { f.BoolP(dst, "recursive", "r", usage) }

// Var declares a flag that takes a value. In usage, a word in back quotes names the value.
func (f *Flags) Var(v *Value, name, usage string) {
	v.flags = f
	f.set.Var(v, name, usage)
}

// Aside keeps flags that few need out of the help, which ends with footer in their place.
func (f *Flags) Aside(footer string, names ...string) {
	f.aside = append(f.aside, names...)
	f.footer = footer
}

// Names lists the flags that were declared.
func (f *Flags) Names() (names []string) {
	f.set.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// Has reports whether a flag was declared.
func (f *Flags) Has(name string) bool { return f.set.Lookup(name) != nil }

// IsSwitch reports whether a declared flag takes no value.
func (f *Flags) IsSwitch(name string) bool { return f.value(name) == nil }

// Repeats reports whether a declared flag may be given more than once.
func (f *Flags) Repeats(name string) bool { return !f.IsSwitch(name) && f.value(name).Repeats }

func (f *Flags) value(name string) *Value {
	v, _ := f.set.Lookup(name).Value.(*Value)
	return v
}

// Given reports whether any of the flags was given.
func (f *Flags) Given(names ...string) bool { return slices.ContainsFunc(names, f.set.Changed) }

// Set gives a declared flag a value. Its error does not name the flag.
func (f *Flags) Set(name, text string) error {
	flag := f.set.Lookup(name)
	err := flag.Value.Set(text)
	v := f.value(name)
	switch {
	case err != nil && v == nil:
		return errors.New("it takes no value")
	case err != nil:
		return err
	case v == nil:
		f.Repeat(name, flag.Value.String())
	default:
		f.settings = append(f.settings, Setting{Name: name, Text: v.text, IsSecret: v.secret})
	}
	flag.Changed = true
	return nil
}

// Repeat says what a flag is to be when the command is run again, whatever it was given.
func (f *Flags) Repeat(name, text string) {
	s := Setting{Name: name, Text: text, IsSwitch: f.IsSwitch(name)}
	if i := f.indexOf(name); i >= 0 {
		f.settings[i] = s
	} else {
		f.settings = append(f.settings, s)
	}
}

func (f *Flags) indexOf(name string) int {
	return slices.IndexFunc(f.settings, func(s Setting) bool { return s.Name == name })
}

// Setting returns what a flag was given. Its Text is empty if that was nothing.
func (f *Flags) Setting(name string) Setting {
	if i := f.indexOf(name); i >= 0 {
		return f.settings[i]
	}
	return Setting{Name: name}
}

// Settings returns the flags with which the command is run again.
func (f *Flags) Settings(except ...string) []Setting {
	return slices.DeleteFunc(slices.Clone(f.settings), func(s Setting) bool { return slices.Contains(except, s.Name) })
}

// describeIn gives cmd the flags, for its help and their completion.
func (f *Flags) describeIn(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(f.set)
	cmd.Annotations = map[string]string{footerAnnotation: f.footer}
	for _, name := range f.Names() {
		if v := f.value(name); v != nil && !v.IsFile {
			complete := cobra.FixedCompletions(v.Choices, cobra.ShellCompDirectiveNoFileComp)
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // the flag is new
		}
	}
}

// hideAside is called only for the help, because a hidden flag is not completed.
func (f *Flags) hideAside() {
	for _, name := range f.aside {
		f.set.Lookup(name).Hidden = true
	}
}

// addUnlisted adds the flags that cobra describes by itself.
func (f *Flags) addUnlisted() {
	f.BoolP(&f.verbose, "verbose", "v", "")
	for _, name := range urlFlagNames() {
		f.Var(Text(new(string)), name, "")
	}
	f.Bool(&f.help, "help", "")
	f.BoolP(&f.shortHelp, "short-help", "h", "")
}
