package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

const (
	freeze = 30 * time.Second
	// large needs several parts on every cloud.
	large = 17 << 20
	// silenceLimit is the longest that any call waits for a server that never answers.
	silenceLimit = 15 * time.Minute
)

// calm is a versioned store with locks, behind a gate that injects no faults.
type calm struct {
	stores.Store
	gate       *faulty.Gate
	goroutines int
}

func newCalm(t *testing.T, backend string) calm {
	g := &faulty.Gate{}
	g.Forecast(1, faulty.Weather{}, nil)
	c := calm{Store: faulty.NewStore(t, faulty.Setup{Backend: backend, PageSize: 7, Locks: true}, g), gate: g}
	synctest.Wait()
	c.goroutines = runtime.NumGoroutine()
	return c
}

// from calls stop for every request, or for every reply, from the nth on. start
// is when the nth came.
func (c calm) from(n int, replies bool, stop func(ctx context.Context, start time.Time)) {
	var mu sync.Mutex
	var start time.Time
	c.gate.Hold = func(ctx context.Context, _ *faulty.Request, served bool) error {
		mu.Lock()
		if served == replies {
			if n--; n == 0 {
				start = time.Now()
			}
		}
		since := start
		mu.Unlock()
		if !since.IsZero() {
			stop(ctx, since)
		}
		return nil
	}
}

// freezeAt stops all traffic for 30 seconds. A frozen server stops before it does
// the work, and a frozen client before it takes a reply.
func (c calm) freezeAt(n int, side string) {
	c.from(n, side == "client", func(ctx context.Context, start time.Time) {
		_ = retry.Sleep(ctx, max(time.Until(start.Add(freeze)), 0))
	})
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
}

func inBubble(t *testing.T, name, backend string, test func(*testing.T, calm)) {
	t.Run(backend+"/"+name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			c := newCalm(t, backend)
			test(t, c)
			assert.Empty(t, leftBehind(c.gate, c.goroutines))
		})
	})
}

func TestSweepOutlastsAFreeze(t *testing.T) {
	for _, cloud := range clouds {
		for _, side := range []string{"client", "server"} {
			for _, n := range []int{1, 4, 11} {
				inBubble(t, fmt.Sprint(side, " at request ", n), cloud, func(t *testing.T, c calm) {
					for i := range 60 {
						c.Put(fmt.Sprint("tree/", i%20), "data", vfs.Lock{})
					}
					c.Put("tree2/kept", "data", vfs.Lock{})
					c.freezeAt(n, side)
					start := time.Now()
					report, err := vfs.PurgeTree(t.Context(), c.Root.Join("tree"))
					require.NoError(t, err)
					assert.InDelta(t, freeze, time.Since(start), float64(5*time.Second))
					assert.EqualValues(t, 60, report.Removed.Versions)
					assert.Equal(t, []string{"tree2/kept"}, stores.KeysOf(c.Dump()))
				})
			}
		}
	}
}

func content(size int) []byte { return bytes.Repeat([]byte("0123456789abcdef-"), size/17+1)[:size] }

// pause is an empty reader that takes its time.
type pause func()

func (p pause) Read([]byte) (int, error) {
	p()
	return 0, io.EOF
}

func pausingHalfWay(data []byte, wait func()) io.Reader {
	return io.MultiReader(bytes.NewReader(data[:len(data)/2]), pause(wait), bytes.NewReader(data[len(data)/2:]))
}

func TestUploadOutlastsAFreeze(t *testing.T) {
	skipIfShort(t)
	for _, cloud := range clouds {
		for size, midway := range map[int]int{1000: 1, large: 2} {
			data := content(size)
			for _, side := range []string{"client", "server", "reader"} {
				inBubble(t, fmt.Sprint(side, " with ", size, " bytes"), cloud, func(t *testing.T, c calm) {
					body := pausingHalfWay(data, func() { time.Sleep(freeze) })
					if side != "reader" {
						body = bytes.NewReader(data)
						c.freezeAt(midway, side)
					}
					start, file := time.Now(), c.Root.Join("file")
					require.NoError(t, file.CreateFile(t.Context(), body))
					assert.InDelta(t, freeze, time.Since(start), float64(5*time.Second))
					assert.Len(t, c.Dump()["file"], 1)
					stored, err := file.ReadFile(t.Context())
					require.NoError(t, err)
					assert.True(t, bytes.Equal(data, stored), "the content differs")
				})
			}
		}
	}
}

func TestFailedUploadLeavesTheOldContentAndNothingRunning(t *testing.T) {
	skipIfShort(t)
	data := content(large)
	for _, cloud := range clouds {
		for _, cause := range []error{context.Canceled, io.ErrUnexpectedEOF} {
			inBubble(t, cause.Error(), cloud, func(t *testing.T, c calm) {
				c.Put("file", "old", vfs.Lock{})
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				body := io.MultiReader(bytes.NewReader(data), iotest.ErrReader(cause))
				if cause == context.Canceled { //nolint:errorlint // it is the value itself
					body = bytes.NewReader(data)
					c.from(2, false, func(context.Context, time.Time) { cancel() })
				}
				require.ErrorIs(t, c.Root.Join("file").WriteFile(ctx, body), cause)
				assert.Equal(t, "old", c.Dump()["file"].View())
			})
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

// TestSilentServerGivesAnErrorInTime has the server fall silent at each of an
// operation's first requests in turn.
func TestSilentServerGivesAnErrorInTime(t *testing.T) {
	skipIfShort(t)
	type path = vfs.Path
	data := content(large)
	calls := map[string]func(ctx context.Context, tree, file path, oldID string) error{
		"Stat":      func(ctx context.Context, _, f path, _ string) error { return errOf(f.Stat(ctx)) },
		"ReadFile":  func(ctx context.Context, _, f path, _ string) error { return errOf(f.ReadFile(ctx)) },
		"ReadDir":   func(ctx context.Context, d, _ path, _ string) error { return errOf(d.ReadDir(ctx)) },
		"ReadTree":  func(ctx context.Context, d, _ path, _ string) error { return errOf(d.ReadTree(ctx)) },
		"WriteFile": func(ctx context.Context, _, f path, _ string) error { return f.WriteFile(ctx, strings.NewReader("x")) },
		"CreateFile": func(ctx context.Context, d, _ path, _ string) error {
			return d.Join("new").CreateFile(ctx, strings.NewReader("x"))
		},
		"CreateFile in parts": func(ctx context.Context, d, _ path, _ string) error {
			return d.Join("new").CreateFile(ctx, bytes.NewReader(data))
		},
		"Remove":            func(ctx context.Context, _, f path, _ string) error { return f.Remove(ctx) },
		"RemoveAll":         func(ctx context.Context, d, _ path, _ string) error { return d.RemoveAll(ctx) },
		"RemoveAllVersions": func(ctx context.Context, _, f path, _ string) error { return f.RemoveAllVersions(ctx) },
		"PurgeVersion":      func(ctx context.Context, _, f path, id string) error { return errOf(vfs.PurgeVersion(ctx, f, id)) },
		"PurgeTree":         func(ctx context.Context, d, _ path, _ string) error { return errOf(vfs.PurgeTree(ctx, d)) },
		"PruneTree": func(ctx context.Context, d, _ path, _ string) error {
			return errOf(vfs.PruneTree(ctx, d, vfs.PrunePolicy{KeepNone: true}, vfs.WithConcurrency(1)))
		},
		"Restore": func(ctx context.Context, _, f path, id string) error { return errOf(vfs.Restore(ctx, f, id)) },
		"RestoreTree": func(ctx context.Context, d, _ path, _ string) error {
			return errOf(vfs.RestoreTree(ctx, d, time.Now().Add(-day/2), vfs.WithConcurrency(1)))
		},
		"MeasureUsage": func(ctx context.Context, d, _ path, _ string) error { return errOf(vfs.MeasureUsage(ctx, d)) },
		"ReadLock":     func(ctx context.Context, _, f path, id string) error { return errOf(vfs.ReadLock(ctx, f, id)) },
		"SetLegalHold": func(ctx context.Context, _, f path, id string) error { return vfs.SetLegalHold(ctx, f, id, true) },
		"retention": func(ctx context.Context, d, _ path, _ string) error {
			return errOf(retention.Run(ctx, d, layout, retention.Policy{Last: 1}))
		},
	}
	for _, cloud := range clouds {
		for name, call := range calls {
			for n, reached := 1, true; n <= 5 && reached; n++ {
				inBubble(t, fmt.Sprint(name, " from request ", n), cloud, func(t *testing.T, c calm) {
					for _, data := range []string{"old", "newer"} {
						time.Sleep(day)
						for _, key := range backupFiles[:6] {
							c.Put(key, data, vfs.Lock{})
						}
					}
					c.from(n, false, func(ctx context.Context, _ time.Time) { <-ctx.Done() })
					start, key := time.Now(), backupFiles[0]
					err := call(t.Context(), c.Root.Join("bk"), c.Root.Join(key), c.Dump()[key][1].ID)
					if reached = c.gate.Requests.Load() >= int64(n); !reached {
						require.NoError(t, err)
						return
					}
					t.Logf("%v: %v", time.Since(start).Round(time.Second), err)
					assert.Equal(t, broken, kindOf(err), "%v", err)
					assert.LessOrEqual(t, time.Since(start), silenceLimit)
				})
			}
		}
	}
}
