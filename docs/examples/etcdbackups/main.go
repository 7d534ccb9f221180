// Command etcdbackups shows what a versioned bucket still holds after each way
// of removing a backup.
//
//	go run ./docs/examples/etcdbackups
//	go run ./docs/examples/etcdbackups -store s3://bucket/demo -snapshot snapshot.db
//
// Without -store it uses an embedded S3. With it, it works inside a new folder
// of its own, leaves the newest backup there, and sets no lock unless -lock says so.
package main

import (
	"context"
	"crypto/rand"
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

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "etcdbackups:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("etcdbackups", flag.ExitOnError)
	url := flags.String("store", "", "an s3:// `URL` or a folder (default: an embedded S3)")
	snapshot := flags.String("snapshot", "", "an etcd snapshot `file` (default: made-up data)")
	lock := flags.Bool("lock", false, "with -store, also set and release a legal hold")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; give the URL with -store", flags.Arg(0))
	}
	d := demo{out: out, snapshot: *snapshot, lock: *lock}

	if *url == "" {
		server, err := s3test.Start(s3test.WithBucket("state", s3test.ObjectLock))
		if err != nil {
			return err
		}
		defer server.Close()
		d.store, d.lock = backupStore{s3fs.New(server.Client(), "state").Join("backups/etcd/main")}, true
		return d.play(ctx)
	}

	var mux vfs.Mux
	s3fs.Register(&mux)
	localfs.Register(&mux)
	root, err := mux.Open(ctx, *url)
	if err != nil {
		return err
	}
	d.store = backupStore{root.Join("etcdbackups-" + time.Now().UTC().Format("20060102-") + strings.ToLower(rand.Text()[:8]))}
	return d.play(ctx)
}
