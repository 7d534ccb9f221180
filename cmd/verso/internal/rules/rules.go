// Package rules has the flags that say what a backup looks like, and which stay.
// They are also the keys of a target in a config.
package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a job's container often has no zone files

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs/retention"
)

// Rules is a layout and a policy. Each holds only what its flags were given until it has been checked.
type Rules struct {
	Layout retention.Layout
	Policy retention.Policy
	// Preset is the name of the preset, if there is one.
	Preset string
	// AllowEmpty says that a target may hold nothing.
	AllowEmpty bool

	flags         *cli.Flags
	layoutName    string
	name          string
	snapshotNames []string
	oldest        bool
}

// Add declares the flags of the layout and of the policy.
func (r *Rules) Add(flags *cli.Flags) {
	r.AddLayout(flags)
	r.addPolicy(flags)
}

// Names lists the flags that Add declares.
func Names(sys cli.System) []string {
	flags := cli.NewFlags(sys)
	new(Rules).Add(flags)
	return flags.Names()
}

// IsEmpty reports whether no flag says what a backup looks like, or which stay.
func (r *Rules) IsEmpty() bool {
	return !slices.ContainsFunc(Names(cli.System{}), func(name string) bool { return name != "allow-empty" && r.flags.Given(name) })
}

// Check completes the layout and the policy.
func (r *Rules) Check(e *cli.Env) error {
	if err := r.CheckLayout(e); err != nil {
		return err
	}
	return r.checkPolicy(e)
}

func zoneValue(dst **time.Location) *cli.Value {
	return cli.Parsed("zone", dst, func(text string) (*time.Location, error) {
		zone, err := time.LoadLocation(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%q is no time zone; give one such as Europe/Paris, UTC or Local", text)
		}
		return zone, nil
	})
}

func checkZone(e *cli.Env, zone *time.Location) error {
	if e.InJob && zone == time.Local {
		return result.Usagef("a pod's local zone is not this machine's; give the timezone by name, such as Europe/Paris")
	}
	return nil
}
