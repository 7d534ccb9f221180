package metrics_test

import (
	"bytes"
	"fmt"

	"github.com/versofs/versofs/cmd/verso/internal/metrics"
)

// A failed run replaces the exit code, and keeps the last success.
func ExampleMerge() {
	var (
		id      = metrics.ID{Command: "purge", Target: "s3://bucket/logs"}
		code    = metrics.Gauge{Name: "verso_exit_code", Help: "How it ended."}
		success = metrics.Gauge{Name: "verso_success", Help: "When it worked."}
	)
	first := metrics.Text(metrics.Group{ID: id, Samples: []metrics.Sample{{Gauge: code}, {Gauge: success, Value: 1700000000}}})
	failed := []metrics.Group{{ID: id, Samples: []metrics.Sample{{Gauge: code, Value: 1}}}}
	second, err := metrics.Merge(bytes.NewReader(first), failed, func(metrics.ID) bool { return false })
	fmt.Println(string(second), err)
	// Output:
	// # HELP verso_exit_code How it ended.
	// # TYPE verso_exit_code gauge
	// verso_exit_code{command="purge",target="s3://bucket/logs"} 1
	// # HELP verso_success When it worked.
	// # TYPE verso_success gauge
	// verso_success{command="purge",target="s3://bucket/logs"} 1700000000
	//  <nil>
}
