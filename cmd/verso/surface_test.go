package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
)

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, allCommands(sub)...)
	}
	return all
}

func TestEveryHelpHasExamplesWhoseFlagsExist(t *testing.T) {
	sh := bareShell(t)
	root := program().Tree(sh.System)
	for _, cmd := range allCommands(root) {
		assert.Contains(t, sh.run(0, strings.TrimPrefix(cmd.CommandPath(), "verso")+" --help").out, "Examples:")
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			_, example, _ := strings.Cut(strings.ReplaceAll(line, "'", ""), "verso ")
			example, _, _ = strings.Cut(example, "#")
			sub, args, err := program().Tree(sh.System).Find(strings.Fields(example))
			require.NoError(t, err, line)
			assert.NoError(t, sub.ParseFlags(args), line)
		}
	}
}

func TestVersionAndCompletionsWork(t *testing.T) {
	sh := bareShell(t)
	assert.Regexp(t, `^verso version \S+\n$`, sh.run(0, "--version").out)
	assert.Contains(t, sh.run(0, "completion bash").out, "__start_verso")
	assert.Contains(t, sh.run(0, "__complete lock --mode", "").out, "governance\ncompliance\n")
	assert.Contains(t, sh.run(0, "__complete purge --up").out, "--up-to", "a flag that the help leaves out")
	assert.Contains(t, sh.run(2, "").errOut, "Examples:")
}

func TestEveryGuardLeadsToAFlagThatExists(t *testing.T) {
	var flags []string
	for _, cmd := range allCommands(program().Tree(bareShell(t).System)) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) { flags = append(flags, "--"+f.Name) })
	}
	assert.Subset(t, flags, cli.GuardFlags())
}
