package audits

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

func TestMarkersStayOverAVersionThatARuleWouldHideAgain(t *testing.T) {
	for _, mayReadRules := range []bool{true, false} {
		b := onS3(t)
		b.ago(10*day, "d/old=1")
		b.ago(2*day, "d/young=1")
		b.ago(day, "-d/old", "-d/young")
		b.expireAfter("d/", 7)
		if !mayReadRules {
			b.denyRules()
		}
		done, err := vfs.UndeleteTree(t.Context(), b.Root.Join("d"), vfs.WithRemoveMarkers(), vfs.WithNow(now))
		require.ErrorContains(t, err, "tidy up")
		require.Equal(t, []int64{1, 1}, []int64{done.Restored.Files, done.Failed.Files})
		if mayReadRules {
			require.Equal(t, map[string]string{"d/young": "1"}, b.Dump().Live())
		}
	}
}
