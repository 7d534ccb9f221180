package cli

import (
	"context"
	"os/exec"
	"time"
)

// childGrace is how long a program has to end, and its children to close its streams.
const childGrace = time.Second

// Child is a program that the user has named, with those that it starts.
type Child struct {
	*exec.Cmd
	// stop ends what is left of it.
	stop func()
	// untie lets what is left of it outlive us.
	untie func()
}

// NewChild returns one that ends with ctx.
func NewChild(ctx context.Context, name string, args ...string) *Child {
	cmd := exec.CommandContext(ctx, name, args...) //nolint:gosec // the user has typed it
	cmd.WaitDelay = childGrace
	stopRest := stopTogether(cmd)
	return &Child{Cmd: cmd, untie: func() {}, stop: func() {
		if ctx.Err() != nil {
			stopRest()
		}
	}}
}

// Start starts the program, which on Linux dies if we are killed.
func (c *Child) Start() error {
	if err := c.Cmd.Start(); err != nil {
		return err
	}
	c.untie = tieToUs(c.Cmd)
	return nil
}

// Wait returns once the program has ended, and after a cancel its children too.
func (c *Child) Wait() error {
	defer c.untie()
	defer c.stop()
	return c.Cmd.Wait()
}

// Run is Start and Wait.
func (c *Child) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}
