//go:build unix

// Command bench times verso, with its default settings, beside s5cmd, mc and
// rclone, and checks what each left in the bucket. It prints a Markdown table.
//
//	go run ./internal/cmd/bench [-only NAME,...] [-tools NAME,...] [-runs N]
//
// Each run gets a fresh server in a process of its own, on loopback.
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
}

func main() {
	var s settings
	only := flag.String("only", "", "the works to run, by name, with commas (default all)")
	tools := flag.String("tools", "verso,s5cmd,mc,rclone", "the tools to run")
	serve := flag.String("serve", "", "serve the bucket of this work, and check it when standard input ends")
	flag.StringVar(&s.verso, "verso", "", "the verso program (default: build ./cmd/verso)")
	flag.IntVar(&s.runs, "runs", 3, "runs of each tool, of which the median counts; a simulated run over 10 s is not repeated")
	flag.DurationVar(&s.limit, "limit", time.Minute, "when to stop a peer")
	flag.IntVar(&s.shrink, "shrink", 1, "divide the sizes of the copies and the shards by this, to try the benchmark itself")
	flag.Parse()
	s.shrink = max(s.shrink, 1)
	s.tools = strings.Split(*tools, ",")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *serve != "" {
		err = serveWork(*serve, s.shrink)
	} else {
		err = s.compare(ctx, *only)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (s settings) compare(ctx context.Context, only string) (err error) {
	chosen := works(s.shrink)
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

	fmt.Println("| Work | Tool | Time | × verso | CPU | Peak memory | Listings | Deletes | All requests | Bucket afterwards |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|---|")
	var wrong error
	for _, w := range chosen {
		commands := slices.DeleteFunc(slices.Clone(w.commands), func(c command) bool { return !slices.Contains(s.tools, c.program()) })
		results, err := s.medians(ctx, w, commands)
		if err != nil {
			return err
		}
		var base time.Duration
		for i, c := range commands {
			r := results[i]
			if c.label == "verso" {
				base = r.wall
			}
			fmt.Printf("| %s | %s | %s |\n", w.name, c.label, r.cells(base))
			if c.program() == "verso" && !r.right() {
				wrong = errors.Join(wrong, fmt.Errorf("%s: verso went wrong:\n%s", w.name, r.output))
			}
		}
	}
	return wrong
}

// medians lets the commands take turns, so that a machine's slow minutes fall on
// all of them. A run that went wrong is never averaged away.
func (s settings) medians(ctx context.Context, w work, commands []command) ([]result, error) {
	runs := make([][]result, len(commands))
	for round := range max(s.runs, 1) {
		for i, c := range commands {
			// A long simulated run is mostly fixed delays, and hardly varies.
			if round > 0 && (!runs[i][0].right() || !w.minio && runs[i][0].wall > 10*time.Second) {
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
