package vfs_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func ExampleCopy() {
	ctx := context.Background()
	file := memfs.New("state", memfs.WithVersions()).Join("config")
	for _, text := range []string{"replicas: 3", "replicas: 0"} {
		if err := file.WriteFile(ctx, strings.NewReader(text)); err != nil {
			log.Fatal(err)
		}
	}

	saved := memfs.New("archive").Join("config")
	result, err := vfs.Copy(ctx, file, saved, vfs.WithVersion("v1"))
	if err != nil {
		log.Fatal(err)
	}
	data, err := saved.ReadFile(ctx)
	fmt.Println(result.Size, result.Dropped, string(data), err)
	// Output: 11 [] replicas: 3 <nil>
}
