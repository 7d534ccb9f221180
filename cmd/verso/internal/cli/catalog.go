package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// catalog is the commands of one run. cobra gives them help and completion, and finds the one that is named.
type catalog struct {
	root  *cobra.Command
	calls map[*cobra.Command]*call
}

// call is a command with its work and flags.
type call struct {
	Command
	// name is the words after the program's.
	name  string
	work  Work
	flags *Flags
	cobra *cobra.Command
}

// footerAnnotation holds what a command's help ends with.
const footerAnnotation = "footer"

// Tree returns the commands and their flags, for a reference.
func (p Program) Tree(sys System) *cobra.Command {
	return p.catalog(sys, ui.NewPrinter(sys.Terminal)).root
}

func (p Program) catalog(sys System, out *ui.Printer) *catalog {
	root := &cobra.Command{
		Use:           p.Name,
		Short:         p.Short,
		Long:          p.Long,
		Example:       p.Example,
		Version:       p.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	needCommand(root)
	usage := strings.TrimSuffix(root.UsageTemplate(), "\n")
	usage = strings.ReplaceAll(usage, ".FlagUsages ", ".FlagUsagesWrapped 80 ")
	root.SetUsageTemplate(usage + `{{with index .Annotations "` + footerAnnotation + "\"}}\n\n{{.}}{{end}}\n")
	root.SetOut(out)
	root.SetErr(out.Stderr())
	root.Flags().Bool("version", false, "print verso's version")
	root.PersistentFlags().BoolP("verbose", "v", false, "show retries, and errors in full")
	for name, usage := range urlFlags {
		root.PersistentFlags().String(name, "", usage)
	}

	c := &catalog{root: root, calls: map[*cobra.Command]*call{}}
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.InitDefaultHelpFlag()
		if found := c.calls[cmd]; found != nil {
			found.flags.hideAside()
		}
		help(cmd, args)
	})
	for _, group := range p.Groups {
		root.AddGroup(&cobra.Group{ID: group.Title, Title: group.Title})
		for _, command := range group.Commands {
			c.add(sys, root, command).GroupID = group.Title
		}
	}
	addBuiltIns(root)
	return c
}

func (c *catalog) add(sys System, parent *cobra.Command, command Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                   command.Use,
		Short:                 command.Short,
		Long:                  command.Long,
		Example:               command.Example,
		SuggestFor:            command.SuggestFor,
		DisableFlagsInUseLine: true,
	}
	parent.AddCommand(cmd)
	for _, sub := range command.Sub {
		c.add(sys, cmd, sub)
	}
	if command.New == nil {
		needCommand(cmd)
		return cmd
	}
	cmd.Run = func(*cobra.Command, []string) {} // without it, cobra takes the command for a topic of the help

	work := command.New()
	flags := NewFlags(sys)
	work.Flags(flags)
	if !command.NoJSON {
		flags.Bool(&flags.json, "json", "print one JSON object, also on failure")
	}
	flags.describeIn(cmd)
	flags.addUnlisted()
	name := strings.TrimPrefix(cmd.CommandPath(), c.root.Name()+" ")
	c.calls[cmd] = &call{Command: command, name: name, work: work, flags: flags, cobra: cmd}
	return cmd
}

// find returns the command that a line names, and the line without that name. It returns nil if there is none.
func (c *catalog) find(args []string) (*call, []string) {
	cmd, rest, _ := c.root.Find(args) // only commands without an Args function make it fail
	return c.calls[cmd], rest
}

func (c *call) parse(args []string) error { return asUsage(c.flags.parse(args), c.cobra) }

func (c *call) wantsHelp() bool {
	meansSizes := c.ShowsSizes && len(c.flags.Args) > 0
	return c.flags.help || (c.flags.shortHelp && !meansSizes)
}

func (c *call) checkArgs() error {
	if c.Args == nil {
		return nil
	}
	return CheckArgs(c.name, c.flags.Args, c.Args...)
}

// CheckArgs refuses any but one argument for each name.
func CheckArgs(command string, args []string, names ...string) error {
	wanted := strings.Join(names, " and ")
	switch {
	case len(args) < len(names):
		return result.Usagef("%s needs %s; see verso %[1]s --help", command, wanted)
	case len(args) > len(names):
		return result.Usagef("%s takes only %s, and got %d arguments; quote whatever holds a space or a wildcard",
			command, wanted, len(args))
	}
	return nil
}

// needCommand is for a command that only has others below it.
func needCommand(cmd *cobra.Command) {
	cmd.Args = unknownCommand
	cmd.SuggestionsMinimumDistance = 2
	// A mistyped command is the news, not that its flags are unknown here.
	cmd.FParseErrWhitelist.UnknownFlags = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cmd.SetOut(cmd.ErrOrStderr())
		return errors.Join(cmd.Help(), result.Usagef("name one of these commands"))
	}
}

func unknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	// What another tool calls a command comes before what is only spelled alike.
	var like []string
	for _, cmd := range parent.Commands() {
		if slices.Contains(cmd.SuggestFor, args[0]) {
			like = append(like, cmd.Name())
		}
	}
	if like == nil {
		like = parent.SuggestionsFor(args[0])
	}
	if len(like) > 0 {
		return result.Usagef("there is no command %q; did you mean %s?", args[0], strings.Join(like, " or "))
	}
	return result.Usagef("there is no command %q; %s --help lists them", args[0], parent.CommandPath())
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
			cmd.RunE = func(*cobra.Command, []string) error {
				return result.Usagef("name a shell: bash, fish, powershell or zsh")
			}
			for _, shell := range cmd.Commands() {
				shell.Example = "  verso completion " + shell.Name() + " > verso." + shell.Name()
			}
		}
	}
}
