package main

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestCatFailsOnDamagedData(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.store(s3test.Version{Key: "k", Body: []byte("precious")})
	require.Equal(t, "precious", sh.run(0, "cat s3://bkt/k").out)
	sh.server.SetHooks(s3test.Hooks{Before: func(s3test.Request) s3test.Fault { return s3test.Fault{Reply: s3test.Garbled} }})
	require.Contains(t, sh.run(1, "cat s3://bkt/k").errOut, "checksum")
}

func TestPutChoosesItsPartsByTheSizeOfTheFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "sparse")
	writeFile(t, name, "")
	require.NoError(t, os.Truncate(name, 9000<<20))
	sh := newShell(t, s3test.Versioned)
	var size atomic.Int64
	sh.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
		if r.Op == "UploadPart" {
			size.Store(r.HTTP.ContentLength)
			fault.Code = "AccessDenied"
		}
		return fault
	}})
	sh.run(1, "put", name, "s3://bkt/k")
	require.EqualValues(t, 9<<20, size.Load())
}
