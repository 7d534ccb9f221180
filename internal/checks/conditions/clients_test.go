package conditions

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

const (
	read    = "read"
	write   = "write"
	copyIn  = "copy"
	remove  = "remove"
	restore = "restore"

	clients, rounds = 4, 10
)

// contest is the clients' work on one file.
type contest struct {
	t   *testing.T
	dir vfs.Path
	// verbs are the changes of an existing file.
	verbs []string
	// sameBytes makes all writes differ only in their metadata.
	sameBytes bool

	// older has the ID of an old version for each name that a restore may give the file.
	older map[string]string

	clock   atomic.Int64
	mu      sync.Mutex
	history []porcupine.Operation
}

// tally counts the changes by their verb and verdict.
type tally map[string]int

// run fails unless some order of the calls explains all their answers.
func (c *contest) run(seed uint64, counts tally) {
	if slices.Contains(c.verbs, restore) {
		c.writeHistory()
	}
	var group sync.WaitGroup
	for client := range clients {
		group.Go(func() { c.play(client, rand.New(rand.NewPCG(seed, uint64(client)))) })
	}
	group.Wait()
	c.look(0)
	for _, op := range c.history {
		counts[op.Input.(call).verb+" "+string(op.Output.(answer).verdict)]++
	}
	require.Equal(c.t, porcupine.Ok, porcupine.CheckOperationsTimeout(register, c.history, time.Minute), "seed %d:\n%s", seed, describe(c.history))
}

func nameOf(client, round int) string { return fmt.Sprint(client, ".", round) }

// writeHistory leaves the file deleted, over a version for each change. So a restore, too,
// leads to a state of its own.
func (c *contest) writeHistory() {
	ctx, file := c.t.Context(), c.dir.Join("file")
	c.older = map[string]string{}
	for i := range clients * rounds {
		name := nameOf(i/rounds, i%rounds)
		written, err := c.write(ctx, file, name, nil)
		require.NoError(c.t, err)
		c.older[name] = written.VersionID
	}
	require.NoError(c.t, file.Remove(ctx))
}

func (c *contest) play(client int, dice *rand.Rand) {
	var seen vfs.Info
	for round := range rounds {
		// A client that has just written may go on from what it was told.
		if seen.ETag == "" || dice.IntN(2) == 0 {
			seen = c.look(client)
		}
		next := call{verb: c.verbs[dice.IntN(len(c.verbs))], from: seen.Metadata["name"], to: nameOf(client, round)}
		if (next.verb == remove || next.verb == restore) && next.from == absent {
			next.verb = write
		}
		seen = c.change(client, next, seen)
	}
}

func (c *contest) look(client int) vfs.Info {
	began := c.clock.Add(1)
	info, err := c.dir.Join("file").Stat(c.t.Context())
	if err != nil {
		assert.ErrorIs(c.t, err, fs.ErrNotExist)
	}
	c.record(client, began, call{verb: read}, answer{verdict: done, saw: info.Metadata["name"]})
	return info
}

// change returns the new version, if it is told.
func (c *contest) change(client int, next call, seen vfs.Info) (written vfs.Info) {
	ctx, file := c.t.Context(), c.dir.Join("file")
	condition := vfs.WithIfUnchanged(seen)
	if next.from == absent {
		condition = vfs.WithIfAbsent()
	}
	began := c.clock.Add(1)
	var err error
	switch next.verb {
	case write:
		written, err = c.write(ctx, file, next.to, condition)
	case copyIn:
		source := c.dir.Join("sources", next.to)
		_, err = c.write(ctx, source, next.to, nil)
		assert.NoError(c.t, err)
		_, err = vfs.Copy(ctx, source, file, condition)
	case restore:
		_, err = vfs.RestoreIfUnchanged(ctx, file, c.older[next.to], seen)
	case remove:
		next.to = absent
		err = vfs.RemoveIfUnchanged(ctx, file, seen)
	}
	c.record(client, began, next, answer{verdict: c.judge(err)})
	return written
}

func (c *contest) write(ctx context.Context, p vfs.Path, name string, condition vfs.WriteOption) (vfs.Info, error) {
	content := name
	if c.sameBytes {
		content = "held"
	}
	return vfs.Write(ctx, p, strings.NewReader(content), vfs.WithMetadata(map[string]string{"name": name}), condition)
}

func (c *contest) judge(err error) verdict {
	isRefusal := errors.Is(err, vfs.ErrConflict) || errors.Is(err, fs.ErrExist)
	switch {
	case err == nil:
		return done
	case isRefusal:
		assert.NotErrorIs(c.t, err, vfs.ErrUnknownOutcome)
		return refused
	}
	assert.ErrorIs(c.t, err, vfs.ErrUnknownOutcome)
	return unknown
}

func (c *contest) record(client int, began int64, asked call, told answer) {
	ended := c.clock.Add(1)
	if told.verdict == unknown {
		ended = math.MaxInt64
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.history = append(c.history, porcupine.Operation{ClientId: client, Call: began, Input: asked, Return: ended, Output: told})
}
