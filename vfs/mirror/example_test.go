package mirror_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func ExampleSync() {
	ctx := context.Background()
	site, backup := memfs.New("live").Join("site"), memfs.New("backups").Join("site")
	for _, p := range []vfs.Path{site.Join("index.html"), site.Join("logo.png"), backup.Join("old.html")} {
		if err := p.WriteFile(ctx, strings.NewReader(p.Base())); err != nil {
			log.Fatal(err)
		}
	}
	for d, err := range vfs.Diff(ctx, backup, site, vfs.DiffOptions{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(d.Kind, d.Name)
	}
	report, err := mirror.Sync(ctx, site, backup, mirror.Options{Delete: true, MaxRemove: 10})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Copied.Files, "copied,", report.Removed.Files, "removed")
	// Output:
	// added index.html
	// added logo.png
	// removed old.html
	// 2 copied, 1 removed
}
