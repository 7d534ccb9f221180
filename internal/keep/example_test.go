package keep_test

import (
	"fmt"
	"time"

	"github.com/versofs/versofs/internal/keep"
)

func Example() {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	at := func(i int) time.Time { return now.Add(-time.Duration(i) * 8 * time.Hour) }
	rule := keep.Policy{Daily: keep.Periods{Count: 2, Oldest: true}}.Rules()[0]
	walk := rule.Walk(now, time.UTC, func(i int) { fmt.Println(at(i).Format(time.DateTime)) })
	for i := range 10 {
		walk.Next(keep.Item{Index: i, Time: at(i)})
	}
	walk.Settle()
	// Output:
	// 2026-03-10 04:00:00
	// 2026-03-09 04:00:00
}
