package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/vfs/activity"
)

func TestTheRowsOfABurstAreMarked(t *testing.T) {
	at := func(ms int64) time.Time { return time.UnixMilli(ms) }
	spans := []activity.Span{{Start: at(9000)}, {Start: at(10_000)}, {Start: at(11_000)}, {Start: at(12_000)}}
	for burst, want := range map[activity.Burst][]bool{
		{At: at(10_700), Until: at(11_200)}: {false, true, true, false},
		{At: at(9999), Until: at(10_200)}:   {false, true, false, false},
		{At: at(9000), Until: at(11_000)}:   {false, true, true, false},
	} {
		for i := range spans {
			assert.Equal(t, want[i], touches(burst, spans[i:]), "%v, row %d", burst.At, i)
		}
	}
}
