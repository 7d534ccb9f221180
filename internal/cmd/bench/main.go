//go:build unix

// Command bench times verso, with its default settings, beside s5cmd, mc and
// rclone, and checks what each left in the bucket. It prints a Markdown table.
//
//	go run ./internal/cmd/bench [-only NAME,...] [-tools NAME,...] [-runs N] [-long]
//
// Each run gets a fresh server in a process of its own, on loopback.
// The command in the folder sdk times the library on every backend.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type settings struct {
	verso  string
	home   string
	tools  []string
	runs   int
	shrink int
	limit  time.Duration
	long   bool
}

func main() {
	var s settings
	only := flag.String("only", "", "the works to run, by name, with commas (default all but the long ones)")
	tools := flag.String("tools", "verso,library,s5cmd,mc,rclone", "the tools to run")
	serve := flag.String("serve", "", "serve the bucket of this work, and check it when standard input ends")
	call := flag.String("call", "", "make this call of the library, on the URL that follows")
	flag.BoolVar(&s.long, "long", false, "without -only, also run the works that take many minutes")
	flag.StringVar(&s.verso, "verso", "", "the verso program (default: build ./cmd/verso)")
	flag.IntVar(&s.runs, "runs", 3, "runs of each tool, of which the median counts; a simulated run over 5 s is not repeated")
	flag.DurationVar(&s.limit, "limit", time.Minute, "when to stop a peer")
	flag.IntVar(&s.shrink, "shrink", 1, "divide the sizes of most works by this, to try the benchmark itself")
	flag.Parse()
	s.shrink = max(s.shrink, 1)
	s.tools = strings.Split(*tools, ",")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch {
	case *serve != "":
		err = serveWork(*serve, s.shrink)
	case *call != "":
		err = callLibrary(ctx, *call, flag.Arg(0))
	default:
		err = s.compare(ctx, *only)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (s settings) compare(ctx context.Context, only string) (err error) {
	chosen := slices.DeleteFunc(works(s.shrink), func(w work) bool { return w.long && !s.long })
	if only != "" {
		chosen = nil
		for name := range strings.SplitSeq(only, ",") {
			w, err := workNamed(name, s.shrink)
			if err != nil {
				return err
			}
			chosen = append(chosen, w)
		}
	}
	if s.home, err = os.MkdirTemp("", "versofs-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(s.home)
	if s.verso == "" {
		s.verso = filepath.Join(s.home, "verso")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", s.verso, "github.com/versofs/versofs/cmd/verso").CombinedOutput(); err != nil {
			return fmt.Errorf("building verso: %w\n%s", err, out)
		}
	}

	fmt.Println("| Work | Tool | Time | × the first | CPU | Peak memory | Listings | Deletes | All requests | Result |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|---|")
	var wrong error
	began := time.Now()
	for _, w := range chosen {
		commands := slices.DeleteFunc(slices.Clone(w.commands), func(c command) bool { return !slices.Contains(s.tools, c.program()) })
		results, err := s.medians(ctx, w, commands)
		if err != nil {
			return err
		}
		var base time.Duration
		for i, c := range commands {
			r := results[i]
			if i == 0 {
				base = r.wall
			}
			fmt.Printf("| %s | %s | %s |\n", w.name, c.label, r.cells(base))
			if c.isOurs() && !r.right() {
				wrong = errors.Join(wrong, fmt.Errorf("%s: verso went wrong:\n%s", w.name, r.output))
			}
		}
	}
	fmt.Printf("\nThat took %v.\n", time.Since(began).Round(time.Second))
	return wrong
}

// medians lets the commands take turns, so that a machine's slow minutes fall on
// all of them. A run that went wrong is never averaged away.
func (s settings) medians(ctx context.Context, w work, commands []command) ([]result, error) {
	runs := make([][]result, len(commands))
	for round := range max(s.runs, 1) {
		for i, c := range commands {
			// A long simulated run is mostly fixed delays, and hardly varies.
			if round > 0 && (!runs[i][0].right() || !w.minio && runs[i][0].wall > 5*time.Second) {
				continue
			}
			r, err := s.run(ctx, w, c)
			if err != nil {
				return nil, fmt.Errorf("%s with %s: %w", w.name, c.label, err)
			}
			if !r.right() {
				runs[i] = nil
			}
			runs[i] = append(runs[i], r)
		}
	}
	results := make([]result, len(commands))
	for i, all := range runs {
		slices.SortFunc(all, func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
		results[i] = all[len(all)/2]
	}
	return results, nil
}
