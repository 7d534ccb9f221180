package s3fs_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
)

func Example() {
	ctx := context.Background()
	server, err := s3test.Start(s3test.WithBucket("backups", s3test.Versioned))
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	show := func(when string) {
		stored, err := server.Versions("backups", "")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %d stored\n", when, len(stored))
	}

	// With a real bucket: s3fs.Open(ctx, "s3://backups/etcd/snapshot.gz").
	file := s3fs.New(server.Client(), "backups").Join("etcd", "snapshot.gz")
	if err := file.WriteFile(ctx, strings.NewReader("data")); err != nil {
		log.Fatal(err)
	}
	show(file.String())

	if err := file.Remove(ctx); err != nil {
		log.Fatal(err)
	}
	show("after Remove") // the version, and a delete marker

	if err := file.RemoveAllVersions(ctx); err != nil {
		log.Fatal(err)
	}
	show("after RemoveAllVersions")
	// Output:
	// s3://backups/etcd/snapshot.gz: 1 stored
	// after Remove: 2 stored
	// after RemoveAllVersions: 0 stored
}
