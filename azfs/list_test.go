package azfs_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestAPageHasTheStoresTimeAndIsSeamless(t *testing.T) {
	onFake(t, func(f *fake) {
		now := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
		f.SetClock(func() time.Time { return now })
		f.given("k", "v1")
		f.given("k2", "v1")
		for _, req := range []driver.ListRequest{{}, {Shallow: true}, {Prefix: "k", Exact: true, Versions: true}} {
			page, err := azfs.BackendOf(f.versioned).List(f.ctx, req)
			f.NoError(err)
			f.Equal([]any{now, true}, []any{page.Now, page.Seamless}, "%+v", req)
		}
	})
}

// OneLake answers so.
func TestAServerThatListsNothingFromAKeyHidesNoFile(t *testing.T) {
	onFake(t, func(f *fake) {
		for i := range 200 {
			f.legacy(fmt.Sprintf("d/%02d/%d", i/10, i%10), "v1")
		}
		f.SetPageSize(10)
		f.network = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
			if r.URL.Query().Has("startFrom") {
				return reply(http.StatusOK, "application/xml", "<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>"), nil
			}
			return serve(), nil
		}
		for _, opt := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
			report, err := f.purgeTree("d", opt)
			f.NoError(err)
			f.EqualValues(200, report.Removed.Versions)
		}
		f.holds()
	})
}
