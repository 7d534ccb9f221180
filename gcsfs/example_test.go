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
	// Remove keeps both generations.
	if err := config.Remove(ctx); err != nil {
		log.Fatal(err)
	}
	generations := 0
	for _, err := range vfs.Versions(ctx, config) {
		if err != nil {
			log.Fatal(err)
		}
		generations++
	}
	fmt.Println(config, "has", generations, "generations")
	// Output: gs://state/prod/config?versions=true has 2 generations
}
