package backups

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// A soft delete on Azure leaves what the first step of a permanent one does.
func TestOnlyTheRestOfARemovalOnAzureIsPurgedWithoutGrace(t *testing.T) {
	azure := func() store { return lockableStore(t, stores.Azure) }
	parts := retention.Layout{Pattern: `b\d`, OneSeries: true, Folder: true, LastFile: "*", Required: []string{"data", "meta"}}
	for name, c := range map[string]struct {
		store
		layout  retention.Layout
		deleted []string
		purged  bool
	}{
		"the last file alone":          {azure(), folders, []string{"b1/meta"}, true},
		"a whole backup":               {azure(), folders, []string{"b1/data", "b1/meta"}, false},
		"with a further file":          {azure(), folders, []string{"b1/extra", "b1/meta"}, false},
		"with an older version":        {azure(), folders, []string{"b1/meta", "b1/meta"}, false},
		"data that is a last file too": {azure(), parts, []string{"b1/data"}, false},
		"on GCS, which has no steps":   {lockableStore(t, stores.GCS), folders, []string{"b1/meta"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c.put(t, c.deleted...)
			require.NoError(t, c.root.Join("b1").RemoveAll(t.Context()))
			want := []string{"b2/data", "b2/meta"}
			c.put(t, want...)
			_, err := retention.Run(t.Context(), c.root, c.layout, keepOne, vfs.WithNow(time.Now().AddDate(50, 0, 0)))
			require.NoError(t, err)
			if !c.purged {
				want = append(want, c.deleted...)
			}
			assert.ElementsMatch(t, want, c.stored())
		})
	}
}
