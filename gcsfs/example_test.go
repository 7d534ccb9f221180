package gcsfs_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/vfs"
)

func Example() {
	// A program would use storage.NewClient, or gcsfs.Open with a gs:// URL.
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Stop()
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "state", VersioningEnabled: true})

	ctx := context.Background()
	config := gcsfs.New(server.Client(), "state", gcsfs.WithVersions()).Join("prod", "config")
	for _, content := range []string{"first", "second"} {
		if err := config.WriteFile(ctx, strings.NewReader(content)); err != nil {
			log.Fatal(err)
		}
	}
	// Remove keeps both generations, so the purge still finds them.
	if err := config.Remove(ctx); err != nil {
		log.Fatal(err)
	}
	report, err := vfs.Purge(ctx, config, vfs.WithConcurrency(1)) // only this emulator needs the limit
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config, "had", report.Removed.Versions, "generations")
	// Output: gs://state/prod/config?versions=true had 2 generations
}
