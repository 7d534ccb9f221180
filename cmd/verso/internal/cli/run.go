package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// Run runs one command line and returns its exit status.
func (p Program) Run(ctx context.Context, sys System, args []string) int {
	e := newEnv(sys)
	defer e.close()
	e.commands = p.catalog(sys, e.Out)
	c, rest := e.commands.find(args)
	if c == nil {
		err := e.runBuiltIn(ctx, args)
		e.End(ctx, err)
		return e.finish(err)
	}
	e.Flags = c.flags
	e.Result.Command = c.name
	err := c.parse(rest)
	e.Out.JSON = c.flags.json
	e.Out.Verbose = c.flags.verbose
	if err == nil && c.wantsHelp() {
		e.Out.JSON = false
		return e.finish(c.cobra.Help())
	}
	if err == nil {
		err = e.check(ctx, c)
	}
	shown := e.printNotes(0)
	if err == nil {
		err = c.work.Run(ctx, e)
	}
	e.End(ctx, err)
	if e.Result.Details != nil {
		e.Result.Details.Print(e.Out, e.Result)
	}
	shown = e.printNotes(shown)
	if e.Result.GoAhead != "" {
		e.Out.Printf("\nThis was a dry run: nothing was changed. To go ahead:\n  %s", e.Result.GoAhead)
	}
	e.export(ctx, c)
	e.printNotes(shown)
	if e.Result.Shard != nil {
		e.Result.Shard.Work = e.workID()
	}
	return e.finish(err)
}

func (e *Env) check(ctx context.Context, c *call) error {
	if err := cmp.Or(c.checkArgs(), c.flags.checkDryRun(), c.flags.checkURLFlagsFit()); err != nil {
		return err
	}
	if err := c.work.Check(ctx, e); err != nil {
		return err
	}
	return cmp.Or(c.flags.checkURLFlagsApplied(), e.checkExpected())
}

// runBuiltIn leaves to cobra what is no command of ours: help, completion, or a mistake.
func (e *Env) runBuiltIn(ctx context.Context, args []string) error {
	root := e.commands.root
	root.SetArgs(append([]string{}, args...)) // nil would stand for the process's
	cmd, err := root.ExecuteContextC(ctx)
	e.Result.Command = cmd.Name()
	if err == nil || e.Out.Err() != nil {
		return err
	}
	e.Out.JSON = slices.Contains(args, "--json")
	return asUsage(err, cmd)
}

// asUsage words an error of cobra's or pflag's.
func asUsage(err error, cmd *cobra.Command) error {
	if _, worded := As[*result.Problem](err); worded || err == nil {
		return err
	}
	return result.Usagef("%v; see %s --help", err, cmd.CommandPath())
}

// printNotes prints the notes past those shown, and returns how many there are.
func (e *Env) printNotes(shown int) int {
	for _, note := range e.Result.Notes[shown:] {
		e.Out.Asidef("Note: %s", note)
	}
	return len(e.Result.Notes)
}

// finish prints the JSON and the error, and returns the exit status. cause is what the work returned.
func (e *Env) finish(cause error) int {
	r := e.Result
	if e.Out.JSON {
		e.Out.Object(r)
	}
	e.Out.Flush()
	broken := e.Out.Err()
	endedByOutput := broken != nil && errors.Is(cause, broken)
	if r.Error != nil && !endedByOutput {
		e.Out.Asidef("verso: %s", r.Error.Message)
		e.printCauses(cause)
	}
	if broken == nil {
		return r.ExitStatus
	}
	// A reader such as head has had enough. That is news only if the report of a change is lost.
	reportsChange := r.Report != nil && !r.DryRun
	if reportsChange || !errors.Is(broken, syscall.EPIPE) {
		e.Out.Asidef("verso: the output is incomplete, because writing to stdout failed: %s", Reason(broken))
	}
	return result.ExitFailed
}

// printCauses prints, with --verbose, the causes of err down to the SDK's own.
func (e *Env) printCauses(err error) {
	if !e.Out.Verbose {
		return
	}
	shown := e.Result.Error.Message
	for _, text := range vfs.Causes(err) {
		if !strings.Contains(shown, text) {
			e.Out.Asidef("  cause: %s", strings.Join(strings.Fields(text), " "))
			shown += text
		}
	}
}

func (e *Env) close() {
	for _, c := range e.closers {
		_ = c.Close() // it was only read
	}
	_ = e.Mux.Close() // it only frees connections
}
