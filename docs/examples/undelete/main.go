// Undelete removes a kops-style state store with RemoveAll, and brings it back
// byte for byte. The state store is in store.go.
//
// It runs on an embedded S3. With -store URL it works in a new folder of its own
// below that URL, which must have versioning, and purges the folder at the end.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func main() {
	url := flag.String("store", "", "`URL` of a versioned store (default: an embedded S3)")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *url, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "undelete:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string, out io.Writer) error {
	var store vfs.Path
	if url == "" {
		server, err := s3test.Start(s3test.WithBucket("state", s3test.Versioned))
		if err != nil {
			return err
		}
		defer server.Close()
		store = s3fs.New(server.Client(), "state")
	} else {
		var mux vfs.Mux
		s3fs.Register(&mux)
		gcsfs.Register(&mux)
		azfs.Register(&mux)
		memfs.Register(&mux)
		var err error
		if store, err = mux.Open(ctx, url); err != nil {
			return err
		}
	}
	folder := store.Join("versofs-undelete-" + strings.ToLower(rand.Text()))
	err := story(ctx, stateStore{folder}, clusterFiles(), out)
	_, purgeErr := vfs.PurgeTree(context.WithoutCancel(ctx), folder)
	return errors.Join(err, purgeErr)
}

func clusterFiles() map[string][]byte {
	key := make([]byte, 2048)
	rand.Read(key)
	return map[string][]byte{
		"config":                                []byte("kind: Cluster\nspec:\n  kubernetesVersion: 1.34.0\n"),
		"instancegroup/control-plane":           []byte("kind: InstanceGroup\nspec:\n  maxSize: 3\n"),
		"instancegroup/nodes":                   []byte("kind: InstanceGroup\nspec:\n  maxSize: 12\n"),
		"pki/private/kubernetes-ca/keyset.yaml": key,
		"secrets/admin":                         []byte(rand.Text()),
	}
}

const cluster = "prod.example.com"

func story(ctx context.Context, state stateStore, files map[string][]byte, out io.Writer) error {
	// The store's clock may be behind ours.
	start := time.Now().Add(-time.Hour)
	// A first draft, which must not be the one that comes back.
	if err := state.create(ctx, cluster, []byte("draft")); err != nil {
		return err
	}
	for name, data := range files {
		if err := state.write(ctx, cluster, name, data); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "Wrote %d files to %s\n", len(files), state.root.Join(cluster))

	if err := state.remove(ctx, cluster); err != nil {
		return err
	}
	left, err := state.clusters(ctx)
	if err != nil {
		return err
	}
	usage, err := vfs.MeasureUsage(ctx, state.root)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "After RemoveAll: %d clusters, and %d files deleted but still stored\n", len(left), usage.Total.Deleted.Files)

	restored, err := state.undelete(ctx, cluster, start)
	if err != nil {
		return err
	}
	if restored == 0 {
		return errors.New("the store kept no history: is versioning enabled?")
	}
	for name, want := range files {
		got, err := state.read(ctx, cluster, name)
		if err != nil {
			return err
		}
		if !bytes.Equal(got, want) {
			return fmt.Errorf("%s came back with other content", name)
		}
	}
	fmt.Fprintf(out, "After UndeleteTree: %d files are back, byte for byte\n", restored)

	earlier, err := state.asOf(start).clusters(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "An hour ago: %d clusters\n", len(earlier))
	return nil
}
