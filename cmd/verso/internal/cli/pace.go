package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/versofs/versofs/vfs"
)

// Pace is --concurrency, --rate and --bwlimit. Zero stands for the default.
type Pace struct {
	Concurrency int
	Rate        float64
	Bandwidth   int64
}

// Add declares the flags.
func (p *Pace) Add(f *Flags) {
	f.Var(Count(&p.Concurrency, 1, 1024), "concurrency", "have at most `N` requests under way at once (default 128)")
	f.Var(Parsed("number", &p.Rate, parseRate), "rate", "send at most `N` requests a second")
}

// Options returns the library's options for the pace.
func (p Pace) Options() []vfs.SweepOption {
	return []vfs.SweepOption{vfs.WithConcurrency(p.Concurrency), vfs.WithRequestRate(p.Rate), vfs.WithBandwidth(p.Bandwidth)}
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && rate > 0 && !math.IsInf(rate, 0) {
		return rate, nil
	}
	return 0, fmt.Errorf("%q is not a number above zero; leave the flag out for no cap", text)
}

// ShareBudget returns a context in which all calls together keep to the pace.
func (e *Env) ShareBudget(ctx context.Context, p Pace) (context.Context, vfs.Budget, error) {
	return vfs.ShareBudget(ctx, append(p.Options(), vfs.WithLogger(e.Out.Logger()))...)
}
