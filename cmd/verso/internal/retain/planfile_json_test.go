package retain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs/retention"
)

// largestWrite is a buffer that notes the most that it was given at once.
type largestWrite struct {
	text bytes.Buffer
	most int
}

func (w *largestWrite) Write(p []byte) (int, error) {
	w.most = max(w.most, len(p))
	return w.text.Write(p)
}

func planOf(backups int) retention.Plan {
	plan := retention.Plan{Root: "s3://b/\n  \"decisions\": ["}
	for i := range backups {
		plan.Decisions = append(plan.Decisions, retention.Decision{Backup: retention.Backup{Name: fmt.Sprint("<", i)}, Reason: retention.KeepLast})
	}
	return plan
}

func TestAPlanIsWrittenAndReadInPiecesAsPackageJSONWouldWhole(t *testing.T) {
	for _, backups := range []int{0, 1, 1000} {
		plan := planOf(backups)
		want, err := json.MarshalIndent(plan, "", "  ")
		require.NoError(t, err)
		var got largestWrite
		require.NoError(t, encodePlan(&got, plan))
		require.Equal(t, string(want)+"\n", got.text.String())
		require.Less(t, got.most, 2000)

		read, err := decodePlan(&planDecoder{Decoder: json.NewDecoder(&got.text)})
		require.NoError(t, err)
		require.Equal(t, plan, read)
	}
}

func TestAPlanThatIsCutAnywhereIsNeitherWholeNorEmpty(t *testing.T) {
	text, err := json.Marshal(planOf(2))
	require.NoError(t, err)
	for end := 1; end < len(text); end++ {
		_, err := decodePlan(&planDecoder{Decoder: json.NewDecoder(bytes.NewReader(text[:end]))})
		require.Error(t, err)
		require.NotErrorIs(t, err, io.EOF)
	}
}
