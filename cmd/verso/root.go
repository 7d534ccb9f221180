package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

// app is one run of the command.
type app struct {
	system
	out     *output
	console *console
	// start is when the run began. Ages go by the store's clock instead, and
	// lock replaces it with that time.
	start time.Time

	json, verbose bool
	// cmd is set once its flags and arguments have been accepted.
	cmd     *cobra.Command
	args    []string
	closers []io.Closer
	result  result
	// opened is the URLs opened so far.
	opened []target
	// instead, if set, takes the place of the work once the command has been checked. It does not return.
	instead func(checked)
	// configText is the file of retain --config, as it was read.
	configText []byte
	// settings is the variables that chose the store and what goes, as they precede a command in a shell.
	settings string
	// entries counts those printed as JSON, and is negative until their array is begun.
	entries int
	// stores has the root of each store that many targets share.
	stores map[string]vfs.Path
	measured
}

func newApp(sys system) *app {
	out := &output{buffer: bufio.NewWriter(sys.stdout)}
	return &app{system: sys, out: out, console: &console{w: sys.stderr}, start: sys.now(), entries: -1, measured: measured{began: sys.now()}}
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, sys system, args []string) int {
	a := newApp(sys)
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	cmd, err := root.ExecuteContextC(ctx)
	for _, c := range a.closers {
		_ = c.Close() // it only frees a client
	}
	if err != nil && a.cmd == nil && a.out.err == nil {
		// Parsing may have stopped short of the flag.
		a.json = a.json || slices.Contains(args, "--json") && cmd.Name() != "cat"
		if _, worded := errs.As[*problem](err); !worded {
			err = usagef("%v; see %s --help", err, cmd.CommandPath())
		}
	}
	a.result.Command, a.call = cmd.Name(), readCall(cmd, args)
	return a.finish(ctx, err)
}

// finish prints how the run ended, and returns the exit status.
func (a *app) finish(ctx context.Context, err error) int {
	status := exitDone
	if err != nil {
		p := a.explain(ctx, err)
		status, a.result.Error = p.exit, &errorJSON{Kind: p.kind, Message: p.text}
	}
	status, err = a.export(ctx, status, err)
	a.result.ExitStatus = status
	if a.result.Shard != nil {
		a.result.Shard.Work = workID(a.cmd, a.configText)
	}
	if a.json {
		a.printResult()
	}
	a.out.flush()
	if err != nil && (a.out.err == nil || !errors.Is(err, a.out.err)) {
		a.notef("verso: %s", a.result.Error.Message)
		if a.verbose {
			a.printCauses(err)
		}
	}
	if a.out.err != nil {
		a.notef("verso: the output is incomplete, because writing to stdout failed: %s", reason(a.out.err))
		return exitFailed
	}
	return status
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "verso",
		Short: "Delete for good from a versioned object store, or bring files back",
		Long: `In a versioned bucket a delete only hides a file. verso shows what is hidden,
brings it back, or deletes it for good.

A URL is one of these. Up to a "?" it is literal text, without wildcards.
  s3://bucket/key              also do://, hos://, scw://, linode://; S3_ENDPOINT
                               names a server other than AWS
  gs://bucket/key              add ?versions=true to delete the history too
  azureblob://container/key    likewise; without AZURE_STORAGE_ACCOUNT it is
                               azureblob://account/container/key
  vault://host:port/mount/key  Vault's KV version 2; ?tls=false for plain HTTP
  file:///path, or a path      the local disk
A Requester Pays bucket needs ?requester_pays=true on S3, and ?user_project=NAME
on GCS.

What deletes history, restores, or changes a tree is a dry run without --yes.
put, cp, and rm of one file, act at once. Where no history would keep the file,
rm, and put from a pipe, need --yes.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 only locked entries remain.`,
		Example: `  verso du s3://bucket                          # what do old versions cost?
  verso purge -r s3://bucket/logs --deleted     # what would clearing them delete?
  verso undelete -r s3://bucket/cluster --yes   # bring a deleted tree back`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          unknownCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(a.console)
			return errors.Join(cmd.Help(), usagef("name one of these commands"))
		},
		SuggestionsMinimumDistance: 2,
		// A mistyped command is the news, not that its flags are unknown here.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
	}
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	root.SetOut(a.out)
	root.SetErr(a.console)
	root.Flags().Bool("version", false, "print verso's version")
	root.PersistentFlags().BoolVarP(&a.verbose, "verbose", "v", false, "show retries, and errors in full")
	root.SetFlagErrorFunc(flagError)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Files:", []*cobra.Command{a.lsCommand(), a.catCommand(), a.putCommand(), a.cpCommand(), a.urlCommand(), a.rmCommand()}},
		{"Deleting for good:", []*cobra.Command{a.purgeCommand(), a.pruneCommand(), a.retainCommand(), a.applyCommand()}},
		{"History:", []*cobra.Command{a.versionsCommand(), a.duCommand(), a.undeleteCommand(), a.restoreCommand(), a.lockCommand()}},
		{"Copying and comparing trees:", []*cobra.Command{a.syncCommand(), a.diffCommand()}},
		{"Several machines:", []*cobra.Command{a.splitCommand(), a.jobCommand(), a.reportCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	addBuiltIns(root)
	return root
}

// addBuiltIns adds cobra's own commands early, to give them examples.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  verso help purge"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				if found, _, _ := root.Find(args); found == root {
					return unknownCommand(root, args)
				}
				return nil
			}
		case "completion":
			cmd.Example = "  source <(verso completion bash)"
			cmd.RunE = func(*cobra.Command, []string) error { return usagef("name a shell: bash, fish, powershell or zsh") }
			for _, shell := range cmd.Commands() {
				shell.Example = "  verso completion " + shell.Name() + " > verso." + shell.Name()
			}
		}
	}
}

func unknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if like := cmd.SuggestionsFor(args[0]); len(like) > 0 {
		return usagef("there is no command %q; did you mean %s?", args[0], strings.Join(like, " or "))
	}
	return usagef("there is no command %q; verso --help lists them", args[0])
}

// define completes a command that takes the named arguments, of which the last
// is a URL.
func (a *app) define(cmd *cobra.Command, names []string, do func(context.Context, target) error) *cobra.Command {
	if cmd.Name() != "cat" {
		cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object, also on failure")
	}
	cmd.Flags().SortFlags = false
	cmd.DisableFlagsInUseLine = true
	adoptValues(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usagef("%s needs %s; see %s --help", cmd.Name(), strings.Join(names, " and "), cmd.CommandPath())
		case len(args) > len(names):
			return usagef("%s takes only %s, and got %d arguments; quote whatever holds a space or a wildcard",
				cmd.Name(), strings.Join(names, " and "), len(args))
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.cmd, a.args = cmd, args
		t, err := a.open(cmd.Context(), args[len(args)-1])
		if err != nil {
			return err
		}
		a.settings, a.subject = a.storeSettings(t), t.url
		return do(cmd.Context(), t)
	}
	return cmd
}

// given reports whether the command line has the flag.
func (a *app) given(flag string) bool { return a.cmd.Flags().Changed(flag) }

// release is set by the linker, in builds that have no checkout to tell the version.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
