package sweep

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

func TestBoundsSurviveTheirFileExactly(t *testing.T) {
	want := vfs.Split{URL: "s3://bkt/d", Bounds: []string{"\x00\n", " $(X) <&> ", "\"\\", "%41+", "é\u202e", "\uFFFD", "\xff\x80"}}
	got, err := decodeBounds([]byte("\uFEFF" + strings.ReplaceAll(EncodeBounds(want), "\n", "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.True(t, ui.IsPlain(strings.ReplaceAll(EncodeBounds(want), "\n", "")))
}
