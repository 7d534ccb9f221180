package backup_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
	"github.com/versofs/versofs/vfs/retention"
)

func dump() []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := fmt.Fprintln(w, "create table orders ();")
	if err := errors.Join(err, w.Close()); err != nil {
		log.Fatal(err)
	}
	return packed.Bytes()
}

// Another program has left half a dump, so the one before it is fetched.
func Example() {
	ctx := context.Background()
	root := memfs.New("bucket").Join("dumps")
	layout, err := retention.NameLayout("shop-%F.sql.gz")
	if err != nil {
		log.Fatal(err)
	}
	monday := vfs.WithNow(time.Date(2026, 3, 2, 4, 0, 0, 0, time.UTC)) // in place of the store's time
	if _, err := backup.Save(ctx, root, bytes.NewReader(dump()), backup.SaveOptions{Layout: layout}, monday); err != nil {
		log.Fatal(err)
	}
	if err := root.Join("shop-2026-03-03.sql.gz").WriteFile(ctx, bytes.NewReader(dump()[:20])); err != nil {
		log.Fatal(err)
	}

	_, err = backup.Verify(ctx, root, layout)
	fmt.Println("damaged:", errors.Is(err, vfs.ErrDamaged))

	dir, err := os.MkdirTemp("", "restore-")
	if err != nil {
		log.Fatal(err)
	}
	got, err := backup.Fetch(ctx, root, dir, backup.FetchOptions{Layout: layout, Unpack: true})
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	fmt.Println("passed over", got.Passed[0].Name+":", got.Passed[0].Reason)
	fmt.Println("fetched", filepath.Base(got.Path)+":", got.Verdict.Health)
	// Output:
	// damaged: true
	// passed over shop-2026-03-03.sql.gz: the gzip data is cut short
	// fetched shop-2026-03-02.sql: good
}
