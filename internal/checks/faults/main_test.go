package faults

import (
	"testing"
	"time"

	"github.com/versofs/versofs/internal/testenv/faulty"
)

const day = 24 * time.Hour

func TestMain(m *testing.M) {
	faulty.Prepare()
	m.Run()
}

var (
	clouds   = []string{"s3", "gcs", "azure"}
	backends = append([]string{"memfs"}, clouds...)
)
