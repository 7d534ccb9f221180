package main

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/versofs/versofs/internal/metrics"
)

// call is a command line, read as far as can be. cobra stops at the first
// mistake, and a mistake is a failed run that the metrics must show.
type call struct{ *pflag.FlagSet }

func readCall(cmd *cobra.Command, args []string) call {
	flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsWhitelist.UnknownFlags = true
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		flags.StringP(f.Name, f.Shorthand, "", "")
		flags.Lookup(f.Name).NoOptDefVal = f.NoOptDefVal
	})
	// An unset variable must not make the flag before it swallow one of these.
	var words []string
	for i, word := range args {
		if i > 0 && namesFlag(cmd, word) && namesFlag(cmd, args[i-1]) && !strings.Contains(args[i-1], "=") {
			if f := flags.Lookup(strings.TrimPrefix(args[i-1], "--")); f != nil && f.NoOptDefVal == "" {
				words = append(words, "")
			}
		}
		words = append(words, word)
	}
	_ = flags.Parse(words) // what came before the mistake stands
	return call{flags}
}

func (c call) text(flag string) string {
	text, _ := c.GetString(flag) // empty if the command has no such flag
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return text
}

func (c call) isOn(flag string) bool {
	on, _ := strconv.ParseBool(c.text(flag))
	return on
}

// isDryRun knows that rm of one file acts without --yes.
func (c call) isDryRun() bool {
	return !c.isOn("yes") && (c.Name() != "rm" || c.isOn("recursive") || c.text("version") != "")
}

// uploadsCommand keeps a purge of uploads from passing for a success of the purge of files on the same URL.
const uploadsCommand = "purge-uploads"

// metricsID labels the run. A failed one gets the labels that it would have had
// otherwise, so that the next success replaces it.
func (a *app) metricsID(ctx context.Context, c call) metrics.ID {
	id := metrics.ID{Command: c.Name()}
	if c.isOn("uploads") {
		id.Command = uploadsCommand
	}
	var last string
	if c.NArg() > 1 { // the first is the command
		last = c.Arg(c.NArg() - 1)
	}
	switch url := a.subject; {
	case c.text("config") != "":
		id.Config, _ = localFile(c.text("config"))
	case c.Name() == "apply" && last != "":
		id.Config, _ = localFile(last)
	default:
		if url == "" {
			if p, err := a.mux.Open(ctx, last); err == nil {
				url = safeURL(p.String())
			}
		}
		if id.Target = url; c.isOn("each") {
			id.Config, id.Target = url, ""
		}
	}
	if c.text("shards") != "" || c.text("shard-count") != "" {
		if index, err := strconv.Atoi(strings.TrimSpace(cmp.Or(c.text("shard"), a.getenv(indexVariable)))); err == nil {
			id.Shard = strconv.Itoa(index)
		}
	}
	return id
}
