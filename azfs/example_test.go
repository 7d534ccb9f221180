package azfs_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
)

func Example() {
	// This client talks to an account in memory. Yours comes from azblob.NewClient.
	account := aztest.New()
	account.SetVersioning(true)
	account.SetContainer("state", aztest.Settings{})
	client := account.Client()

	ctx := context.Background()
	config := azfs.New(client, "state", azfs.WithVersions()).Join("prod", "config")
	for _, content := range []string{"first", "second"} {
		if err := config.WriteFile(ctx, strings.NewReader(content)); err != nil {
			log.Fatal(err)
		}
	}

	// Remove keeps the history, which a purge then destroys.
	if err := config.Remove(ctx); err != nil {
		log.Fatal(err)
	}
	report, err := vfs.Purge(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.Base(), "had", report.Removed.Versions, "versions")
	fmt.Println(report.Caveat)
	// Output:
	// config had 2 versions
	// If the account has soft delete, Azure keeps the deleted data until that period ends.
}
