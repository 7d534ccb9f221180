package localfs_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/versofs/versofs/localfs"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	state, err := localfs.Open(ctx, dir, localfs.WithPermissions(0o600, 0o700))
	if err != nil {
		log.Fatal(err)
	}
	config := state.Join("prod", "config")
	fmt.Println("created:", config.CreateFile(ctx, strings.NewReader("first")) == nil)
	fmt.Println("exists:", os.IsExist(config.CreateFile(ctx, strings.NewReader("second"))))

	if err := state.Join("prod").RemoveAll(ctx); err != nil {
		log.Fatal(err)
	}
	_, err = config.ReadFile(ctx)
	fmt.Println("gone:", os.IsNotExist(err))
	// Output:
	// created: true
	// exists: true
	// gone: true
}
