package main

import (
	"context"
	"log"
	"net/http/httptest"
	"os"
	"slices"

	"github.com/versofs/versofs/internal/cmd/bench/delay"
	"github.com/versofs/versofs/internal/testenv/stores"
)

const bucket = "bucket"

// client is one way to use a store. The name of a folder has no slash at its end.
type client interface {
	stat(ctx context.Context, key string) (size int64, err error)
	// read is told the size, so that it can choose the best way.
	read(ctx context.Context, key string, size int) ([]byte, error)
	write(ctx context.Context, key string, data []byte) error
	create(ctx context.Context, key string, data []byte) error
	// writeIf looks at a file, and replaces it on the condition that it is unchanged.
	writeIf(ctx context.Context, key string, data []byte) error
	copy(ctx context.Context, from, to string) error
	remove(ctx context.Context, key string) error
	// list adds up the sizes of the files in a tree.
	list(ctx context.Context, folder string) (size int64, err error)
	removeTree(ctx context.Context, folder string) error
	purgeTree(ctx context.Context, folder string) error
}

// A connector makes a client for a server's host and port, or for a folder on the disk.
type connector func(ctx context.Context, address string) (client, error)

type backend struct {
	name string
	// url returns the library's URL of the bucket, and sets the variables that it needs.
	url     func(address string) string
	connect connector
	// listed and deleted are for delay.Handler.
	listed, deleted string
	// smallFiles is how often a work on one small file is done, for its average.
	smallFiles           int
	largeFile, largeTree int
	// lacks names the works for which there is no plain way.
	lacks []string
}

func backends() []backend {
	const smallFiles, largeFile, largeTree = 4, 64 << 20, 10_000
	return []backend{
		{
			name: stores.S3, url: s3URL, connect: connectS3, listed: "<LastModified>", deleted: "<Object>",
			smallFiles: smallFiles, largeFile: largeFile, largeTree: largeTree,
		},
		{
			name: stores.GCS, url: gcsURL, connect: connectGCS, listed: `"generation"`, deleted: "DELETE /",
			smallFiles: smallFiles, largeFile: largeFile, largeTree: largeTree,
		},
		{
			name: stores.Azure, url: azureURL, connect: connectAzure, listed: "<Blob>", deleted: "DELETE /",
			smallFiles: smallFiles, largeFile: largeFile, largeTree: largeTree,
		},
		{
			name: stores.Vault, url: vaultURL, connect: connectVault,
			smallFiles: smallFiles, largeFile: 512 << 10, largeTree: 2_000,
		},
		{
			name: stores.Disk, url: diskURL, connect: connectDisk, lacks: []string{"write-if", "purge", "purge-large"},
			smallFiles: 200, largeFile: largeFile, largeTree: largeTree,
		},
	}
}

// server is an empty bucket. Its Store fills and dumps it without delays.
type server struct {
	stores.Store
	address  string
	delays   *delay.Handler
	cleanups []func()
}

func start(b backend) *server {
	s := &server{delays: &delay.Handler{Listed: b.listed, Deleted: b.deleted}}
	if b.name == stores.Disk {
		dir, err := os.MkdirTemp("", "versofs-bench")
		if err != nil {
			log.Fatal(err)
		}
		s.Cleanup(func() { _ = os.RemoveAll(dir) })
		s.Store = stores.OnDisk(s, dir)
		s.address = dir
		return s
	}
	s.Store = stores.New(s, stores.Setup{Backend: b.name})
	s.delays.Server = s.Handler
	listening := httptest.NewServer(s.delays)
	s.Cleanup(listening.Close)
	s.address = listening.Listener.Addr().String()
	return s
}

func (s *server) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// A server is the stores.TB of its own Store.

func (s *server) Cleanup(f func())                { s.cleanups = append(s.cleanups, f) }
func (*server) Context() context.Context          { return context.Background() }
func (*server) Helper()                           {}
func (*server) Errorf(format string, args ...any) { log.Printf(format, args...) }
func (*server) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
func (*server) FailNow()                          { os.Exit(1) }
