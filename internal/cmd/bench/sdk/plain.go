package main

import (
	"cmp"
	"io"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/retry"
)

// The plain programs use an SDK's transfer manager, with its defaults, for a large file.
// They delete while they list, in batches where the SDK has them, and with as many
// requests under way as the library allows itself.

// managed is the size from which a file goes through a transfer manager.
const managed = 1 << 20

// sideBySide runs feed, and then waits for what that has started.
func sideBySide(feed func(*errgroup.Group) error) error {
	var group errgroup.Group
	group.SetLimit(retry.DefaultConcurrency)
	err := feed(&group)
	return cmp.Or(err, group.Wait())
}

// pooled keeps a connection for each request that may be under way.
func pooled() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: retry.DefaultConcurrency}}
}

func readAndClose(body io.ReadCloser) ([]byte, error) {
	defer body.Close()
	return io.ReadAll(body)
}
