package cli

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

type dryRunFlags struct {
	declared   bool
	yes, asked bool
	// expect is the fingerprint of the dry run that printed this command.
	expect string
}

// DryRun declares --yes, and the flags that go with it, for a command that has a dry run.
func (f *Flags) DryRun(yesUsage string) {
	d := &f.dryRun
	d.declared = true
	f.BoolP(&d.yes, "yes", "y", yesUsage)
	f.BoolP(&d.asked, "dry-run", "n", "only show what would be changed")
	f.Var(Text(&d.expect), "expect", "refuse unless the variables choose what they did in the dry run that printed `ID`")
}

// IsDryRun reports whether the command has a dry run, and --yes was not given.
func (f *Flags) IsDryRun() bool { return f.dryRun.declared && !f.dryRun.yes }

// AsksDryRun reports whether --dry-run was given, which matters where a command acts without --yes.
func (f *Flags) AsksDryRun() bool { return f.dryRun.asked }

func (f *Flags) checkDryRun() error {
	switch d := f.dryRun; {
	case d.asked && d.yes:
		return result.Usagef("--dry-run and --yes contradict each other; keep one")
	case f.Given("dry-run") && !d.asked && !d.yes:
		return result.Usagef("--dry-run=false does not go ahead; add --yes")
	}
	return nil
}

// NeedToGoAhead adds a flag to the go-ahead command that the dry run did without.
func (e *Env) NeedToGoAhead(flag string) {
	if !slices.Contains(e.needed, flag) {
		e.needed = append(e.needed, flag)
	}
}

// Offer ends a dry run with the same command, going ahead.
func (e *Env) Offer() {
	words := strings.Fields(e.Result.Command)
	if e.Flags.Setting("recursive").Text == "true" {
		words = append(words, "-r")
	}
	for _, arg := range e.Flags.Args {
		words = append(words, e.AnywhereURL(arg))
	}
	words = append(words, e.words(e.Flags.Settings("recursive", "yes", "dry-run", "expect"))...)
	if !e.isSettled() {
		words = append(words, "--expect", e.fingerprint())
	}
	e.Result.GoAhead = e.CommandLine(slices.Concat(words, e.needed, []string{"--yes"})...)
}

// OfferOther ends a dry run with another command, which keeps some of this one's flags.
func (e *Env) OfferOther(words []string, keep ...string) {
	kept := slices.DeleteFunc(e.Flags.Settings(), func(s Setting) bool { return !slices.Contains(keep, s.Name) })
	e.Result.GoAhead = e.CommandLine(slices.Concat(words, e.words(kept), e.needed, []string{"--yes"})...)
}

func (e *Env) words(settings []Setting) (words []string) {
	for _, s := range settings {
		switch {
		case s.IsSecret:
			e.Note("secret-left-out", "the command that goes ahead leaves out --%s, which holds a password.", s.Name)
		case s.IsSwitch:
			words = append(words, s.Word())
		default:
			words = append(words, "--"+s.Name, s.Text)
		}
	}
	return words
}

// AnywhereURL returns an argument as it can be pasted in another folder.
func (e *Env) AnywhereURL(arg string) string {
	if t, ok := e.openedAs(arg); ok && !strings.Contains(arg, "://") && !filepath.IsAbs(arg) {
		return t.URL
	}
	return arg
}

// CommandLine writes a verso command for a shell. It starts with the variables
// that chose the stores and the rules, which may have been set for this one command only.
func (e *Env) CommandLine(words ...string) string {
	var line []string
	for _, t := range e.opened {
		assignments, _ := t.provider().assignments(e.System, t)
		for _, assignment := range assignments {
			if !slices.Contains(line, assignment) {
				line = append(line, assignment)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.rules)) {
		if e.rules[name] != "" {
			line = append(line, assign(name, e.rules[name]))
		}
	}
	return strings.Join(append(line, ui.ShellJoin(e.Program), ui.ShellJoin(words...)), " ")
}

// isSettled reports whether a command line means the same in any shell.
func (e *Env) isSettled() bool {
	for _, t := range e.opened {
		if _, settled := t.provider().assignments(e.System, t); !settled {
			return false
		}
	}
	return e.list == nil && !slices.Contains(slices.Collect(maps.Values(e.rules)), "")
}

// ExpectList makes the go-ahead command refuse a list with other names than these.
func (e *Env) ExpectList(names []string) {
	sum := sha256.New()
	for _, name := range slices.Sorted(slices.Values(names)) {
		sum.Write([]byte(strconv.Quote(name)))
	}
	e.list = sum.Sum(nil)
}

// fingerprint stands for what the variables have chosen: the servers, and the rules.
// It takes the place of clearing every variable that the dry run lacked.
func (e *Env) fingerprint() string {
	servers := map[string]bool{}
	for _, t := range e.opened {
		servers[schemeOf(t.URL)+" "+vfs.EndpointOf(t.Path)] = true
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q%x", slices.Sorted(maps.Keys(servers)), e.rules, e.list))
	return fmt.Sprintf("%x", sum[:4])
}

func (e *Env) checkExpected() error {
	expected := e.Flags.dryRun.expect
	if expected == "" || expected == e.fingerprint() {
		return nil
	}
	if e.list != nil {
		return result.Usagef("the list of files has changed since the dry run that printed --expect %s, or here the variables choose another store; "+
			"make a new dry run", ui.Printable(expected))
	}
	return result.Usagef("here the variables choose another store or other rules than in the dry run that printed --expect %s; "+
		"paste the command where that ran, or make a new dry run", ui.Printable(expected))
}
