package copies

import (
	"io/fs"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/origin"
)

func TestListersShareOneSampleWithoutStoppingVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := layer{Reader: &Reader{denied: denied{probe: fs.ErrPermission}}}
		var samples atomic.Int32
		var listers sync.WaitGroup
		for range 3 {
			listers.Go(func() {
				assert.ErrorContains(t, l.checkHidden(func() (*origin.Mark, error) {
					samples.Add(1)
					time.Sleep(time.Second)
					return &origin.Mark{}, nil
				}), "it is in a history copy")
			})
		}
		listers.Wait()
		assert.EqualValues(t, 1, samples.Load())
	})
}
