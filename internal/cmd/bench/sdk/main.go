// Command sdk times the library beside the plain SDK of each backend, and checks
// what each has done. It prints a Markdown table.
//
//	go run ./internal/cmd/bench/sdk [-backends NAME,...] [-only NAME,...] [-runs N]
//
// Each run gets a fresh model, on loopback and in this process. The command stands
// alone so that three SDKs do not count in the memory that bench measures.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

func main() {
	chosen := flag.String("backends", "", "the backends, with commas: s3, gcs, azure, vault, disk (default all)")
	only := flag.String("only", "", "the works, by name, with commas (default all)")
	runs := flag.Int("runs", 3, "runs of each side, of which the median counts; a run over a second is not repeated")
	flag.Parse()
	log.SetFlags(0)
	backends := choose(backends(), *chosen, func(b backend) string { return b.name })
	works := choose(works(), *only, func(w work) string { return w.name })

	// No credential, endpoint or proxy of the caller's may lead a client elsewhere.
	temporary := os.TempDir()
	os.Clearenv()
	setEnv("TMPDIR=" + temporary)

	fmt.Println("| Backend | Work | Size | Library | SDK | Library ÷ SDK | Library's requests | SDK's requests |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|")
	began := time.Now()
	for _, b := range backends {
		for _, w := range works {
			if slices.Contains(b.lacks, w.name) {
				continue
			}
			ours, plain, err := compare(b, w, max(*runs, 1))
			if err != nil {
				log.Fatalf("%s on %s: %v", w.name, b.name, err)
			}
			fmt.Printf("| %s | `%s` | %s | %s | %s | %.2f | %d | %d |\n", b.name, w.name, w.files(b),
				milliseconds(ours.wall), milliseconds(plain.wall), float64(ours.wall)/float64(plain.wall), ours.requests, plain.requests)
		}
	}
	fmt.Printf("\nThat took %v.\n", time.Since(began).Round(time.Second))
}

// choose returns those that a flag names, or all if it is empty.
func choose[T any](all []T, names string, nameOf func(T) string) (chosen []T) {
	if names == "" {
		return all
	}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(all, func(each T) bool { return nameOf(each) == name })
		if i < 0 {
			log.Fatalf("nothing is named %q", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen
}

func milliseconds(d time.Duration) string {
	if d < time.Millisecond {
		return fmt.Sprintf("%.3f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
}

func setEnv(variables ...string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // the names are constants
	}
}

// result is the cost of one operation.
type result struct {
	wall     time.Duration
	requests int64
}

// compare lets the two take turns, so that a machine's slow moments fall on both.
func compare(b backend, w work, runs int) (ours, plain result, err error) {
	var results [2][]result
	for round := range runs {
		for side, connect := range []connector{b.openLibrary, b.connect} {
			// A long run is mostly fixed delays, and hardly varies.
			if round > 0 && results[side][0].wall > time.Second {
				continue
			}
			r, err := measure(context.Background(), b, w, connect)
			if err != nil {
				return ours, plain, fmt.Errorf("%s: %w", []string{"the library", "the SDK"}[side], err)
			}
			results[side] = append(results[side], r)
		}
	}
	return median(results[0]), median(results[1]), nil
}

func median(all []result) result {
	slices.SortFunc(all, func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
	return all[len(all)/2]
}

// measure does a work once, on a server of its own.
func measure(ctx context.Context, b backend, w work, connect connector) (result, error) {
	s := start(b)
	defer s.close()
	files := w.files(b)
	w.seed(s.Store, files)
	c, err := connect(ctx, s.address)
	if err != nil {
		return result{}, err
	}
	// A client's first request makes its connection.
	if _, err := c.stat(ctx, neighbour); err != nil {
		return result{}, err
	}
	runtime.GC()
	s.delays.Requests.Store(0)

	targets := files.targets()
	began := time.Now()
	for _, target := range targets {
		if err := w.do(ctx, c, target, files); err != nil {
			return result{}, err
		}
	}
	n := int64(len(targets))
	r := result{wall: time.Since(began) / time.Duration(n), requests: s.delays.Requests.Load() / n}
	return r, w.check(s.Dump(), files)
}
