// Command mapfs shows a complete plain backend, which keeps files in a map.
// Its test runs the conformance suite.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/versofs/versofs/vfs"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	root := New()
	for _, name := range []string{"logs/a", "logs/b", "logs.txt"} {
		if err := root.Join(name).WriteFile(ctx, strings.NewReader(name)); err != nil {
			return err
		}
	}
	report, err := vfs.PurgeTree(ctx, root.Join("logs"))
	if err != nil {
		return err
	}
	left, err := root.ReadTree(ctx)
	if err != nil {
		return err
	}
	fmt.Println("removed", report.Removed.Files, "files, and left", left)
	return nil
}
