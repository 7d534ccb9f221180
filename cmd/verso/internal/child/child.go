// Package child runs the programs that users name, and ends them with verso.
package child

import (
	"context"
	"os/exec"
	"time"
)

// grace is how long a program has to end, and its children to close its streams.
const grace = time.Second

// Program is one that the user has named, with those that it starts.
type Program struct {
	*exec.Cmd
	// stop ends what is left of it.
	stop func()
	// untie lets what is left of it outlive us.
	untie func()
}

// New returns one that ends with ctx.
func New(ctx context.Context, name string, args ...string) *Program {
	cmd := exec.CommandContext(ctx, name, args...) //nolint:gosec // the user has typed it
	cmd.WaitDelay = grace
	stopRest := stopTogether(cmd)
	return &Program{Cmd: cmd, untie: func() {}, stop: func() {
		if ctx.Err() != nil {
			stopRest()
		}
	}}
}

// Start starts the program, which on Linux dies if we are killed.
func (c *Program) Start() error {
	if err := c.Cmd.Start(); err != nil {
		return err
	}
	c.untie = tieToUs(c.Cmd)
	return nil
}

// Wait returns once the program has ended, and after a cancel its children too.
func (c *Program) Wait() error {
	defer c.untie()
	defer c.stop()
	return c.Cmd.Wait()
}

// Run is Start and Wait.
func (c *Program) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}
