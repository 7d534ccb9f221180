package activity_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/activity"
)

// Find an attack, and undo it without losing the work that followed.
func Example() {
	ctx := context.Background()
	now := time.Date(2020, 3, 4, 9, 0, 0, 0, time.UTC)
	docs := memfs.New("office", memfs.WithVersions(), memfs.WithClock(func() time.Time { return now })).Join("docs")
	write := func(files int, text string) {
		for i := range files {
			if err := docs.Join(fmt.Sprint(i)).WriteFile(ctx, strings.NewReader(text)); err != nil {
				panic(err)
			}
		}
		now = now.Add(time.Hour)
	}
	write(100, "good")
	write(80, "encrypted")
	write(3, "written anew")

	log, err := activity.Read(ctx, docs, activity.Query{})
	if err != nil {
		panic(err)
	}
	burst := log.Bursts[0]
	fmt.Println(burst.Overwritten, "overwritten at", burst.Until.Format(time.Kitchen))

	report, err := vfs.RestoreTree(ctx, docs, burst.At, vfs.WithUntil(burst.Until))
	fmt.Println(report.Restored.Files, "restored,", report.ChangedSince.Files, "changed since,", err)
	// Output:
	// 80 overwritten at 10:00AM
	// 77 restored, 3 changed since, <nil>
}
