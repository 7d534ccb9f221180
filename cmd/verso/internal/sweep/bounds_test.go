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
	want := NewBounds("s3://bkt/d", vfs.Split{Bounds: []string{"\x00\n", " $(X) <&> ", "\"\\", "%41+", "é\u202e", "\uFFFD", "\xff\x80"}})
	var got Bounds
	require.NoError(t, got.decode([]byte("\uFEFF"+strings.ReplaceAll(string(want.Encode()), "\n", "\r\n"))))
	assert.Equal(t, want, got)
	assert.True(t, ui.IsPlain(strings.ReplaceAll(string(want.Encode()), "\n", "")))
}
