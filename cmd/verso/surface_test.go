package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
)

var record = flag.Bool("record", false, "write the flags, the JSON fields and the golden files in testdata anew")

// checkRecord compares lines with a file, so that a change shows in review.
func checkRecord(t *testing.T, file string, lines []string) {
	slices.Sort(lines)
	if *record {
		require.NoError(t, os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	assert.Equal(t, recorded, lines, "if that is meant, run: go test ./cmd/verso -run Recorded -record")
}

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, allCommands(sub)...)
	}
	return all
}

func TestCommandsAndFlagsAreAsRecorded(t *testing.T) {
	var lines []string
	for _, cmd := range allCommands(program().Tree(bareShell(t).System)) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type()))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s --%s", cmd.CommandPath(), f.Shorthand, f.Name))
			}
		})
	}
	checkRecord(t, "testdata/flags.txt", lines)
}

func jsonFields(path string, typ reflect.Type) (lines []string) {
	switch {
	case typ == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case typ == reflect.TypeFor[*result.Result]():
		return []string{path + " result"}
	case typ.Kind() == reflect.Pointer:
		return jsonFields(path, typ.Elem())
	case typ.Kind() == reflect.Slice:
		return jsonFields(path+"[]", typ.Elem())
	case typ.Kind() != reflect.Struct:
		return []string{path + " " + strings.TrimSuffix(typ.Kind().String(), "64")}
	}
	for i := range typ.NumField() {
		field := typ.Field(i)
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous && name == "" {
			lines = append(lines, jsonFields(path, field.Type)...)
		} else if name != "-" && field.IsExported() {
			lines = append(lines, jsonFields(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return lines
}

// allJSONFields lists the fields that every result may have, and each command's own.
func allJSONFields() []string {
	lines := jsonFields("", reflect.TypeFor[result.Result]())
	var add func([]cli.Command)
	add = func(commands []cli.Command) {
		for _, command := range commands {
			if command.Details != nil {
				lines = append(lines, jsonFields("", reflect.TypeOf(command.Details()))...)
			}
			add(command.Sub)
		}
	}
	for _, group := range program().Groups {
		add(group.Commands)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestJSONFieldsAreAsRecorded(t *testing.T) {
	checkRecord(t, "testdata/json.txt", allJSONFields())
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

func TestTheManualNamesEveryFlagAndField(t *testing.T) {
	manual, err := os.ReadFile("../../docs/verso.md")
	require.NoError(t, err)
	for _, cmd := range program().Tree(bareShell(t).System).Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			assert.True(t, strings.Contains(string(manual), "--"+f.Name), "--%s", f.Name)
		})
	}
	for _, line := range allJSONFields() {
		name := strings.TrimSuffix(strings.Fields(line[strings.LastIndex(line, ".")+1:])[0], "[]")
		assert.True(t, strings.Contains(string(manual), "`"+name+"`"), line)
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
