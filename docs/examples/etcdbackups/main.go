// Command etcdbackups saves etcd snapshots, damages some, runs retention, and fetches
// the newest that is whole.
//
//	go run ./docs/examples/etcdbackups
//	go run ./docs/examples/etcdbackups -store s3://bucket/demo -snapshot snapshot.db
//
// Without -store it uses an embedded S3. With it, it works inside a new folder
// of its own, leaves two backups there, and sets no lock unless -lock says so.
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// smallSnapshot was taken from etcd 3.4.16, with the one key "greeting".
//
//go:embed snapshot.db.gz
var smallSnapshot []byte

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "etcdbackups:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("etcdbackups", flag.ExitOnError)
	url := flags.String("store", "", "an s3:// `URL` or a folder (default: an embedded S3)")
	snapshot := flags.String("snapshot", "", "an etcd snapshot `file` (default: one of a cluster with one key)")
	lock := flags.Bool("lock", false, "with -store, lock the two newest backups for a minute")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; give the URL with -store", flags.Arg(0))
	}
	d := demo{out: out, snapshot: smallSnapshot, lock: *lock}
	if *snapshot != "" {
		var err error
		if d.snapshot, err = os.ReadFile(*snapshot); err != nil {
			return err
		}
	}

	if *url == "" {
		server, err := s3test.Start(s3test.WithBucket("state", s3test.ObjectLock))
		if err != nil {
			return err
		}
		defer server.Close()
		d.root = s3fs.New(server.Client(), "state").Join("backups/etcd/main")
		d.lock = true
		return d.play(ctx)
	}

	var mux vfs.Mux
	s3fs.Register(&mux)
	localfs.Register(&mux)
	root, err := mux.Open(ctx, *url)
	if err != nil {
		return err
	}
	d.root = root.Join("etcdbackups-" + time.Now().UTC().Format("20060102-") + strings.ToLower(rand.Text()[:8]))
	return d.play(ctx)
}
