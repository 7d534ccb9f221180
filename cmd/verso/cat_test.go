package main

import (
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
