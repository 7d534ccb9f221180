// Package cli runs verso's commands. It parses a command line, opens its URLs,
// and words how the run ended.
//
// A command is a [Command] and its [Work]: flags, a check that changes nothing,
// and a run that fills a result. What the result shows is up to its details.
package cli

import (
	"context"

	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
)

// Command describes a command.
type Command struct {
	// Use starts with the command's name.
	Use, Short, Long, Example string
	// SuggestFor has other tools' names for it.
	SuggestFor []string
	// Args names each argument, as in "a URL". Without it, Check judges them.
	Args []string
	// New returns the work, with its flags at their defaults.
	New func() Work
	// Details returns empty details, if the command has JSON fields of its own or
	// runs in shards. Those of shards are [result.Summable].
	Details func() result.Details
	// Sub has the commands below this one, which then has no work.
	Sub []Command

	// NoJSON is for a command whose output is a file's content.
	NoJSON bool
	// ShowsSizes makes -h beside an argument mean what it does to ls and du, and not help.
	ShowsSizes bool
	// PodMemory is the MiB that a Job's pod gets at the default concurrency, or zero
	// if a Job cannot run the command.
	// A sweep gets over twice its peak in docs/benchmarks.md, and a diff twice that, for two
	// listings. A sync also has room for its parts, and retain for a million backups.
	PodMemory int
}

// Work is one use of a command. Its methods are called in this order, each only
// if nothing before has failed.
type Work interface {
	// Flags declares the flags.
	Flags(*Flags)
	// Check opens the URLs and makes the refusals. It may read, and changes nothing.
	Check(context.Context, *Env) error
	// Run does the work, and fills the result. It prints only what is too much to hold.
	Run(context.Context, *Env) error
}

// Labeller is work whose metrics are not simply those of its last argument, or of
// a dry run unless --yes is given. Label is called even if the flags were wrong.
type Labeller interface {
	Label(*Env, *metrics.Run)
}

// Divisible is the work of a command that has a PodMemory.
type Divisible interface {
	// Division is called after Check.
	Division() Division
}

// Division is what a Job shares out among its pods.
type Division struct {
	Pace Pace
	// Tree is divided into key ranges. Without it, the command has targets to share out.
	Tree *Target
}

// Group is the commands under one heading of the help.
type Group struct {
	Title    string
	Commands []Command
}

// Program is all commands, and the help above them.
type Program struct {
	Name, Short, Long, Example, Version string
	Groups                              []Group
}

// TimeHelp ends the help of a command that takes a time.
const TimeHelp = `TIME is an RFC 3339 time, a date (its start, in the local zone), or an age such
as 2h or 7d, by the store's clock.`

// AddRecursive is the advice for a folder that was taken for a file.
const AddRecursive = "add -r for all that is in it"
