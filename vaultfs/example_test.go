package vaultfs_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/versofs/versofs/internal/testenv/inproc"
	"github.com/versofs/versofs/internal/testenv/vaulttest"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

func Example() {
	ctx := context.Background()
	// A real program needs neither option: the token comes from VAULT_TOKEN.
	p, err := vaultfs.Open(ctx, "vault://vault.example:8200/secret/clusters/prod/ca.key",
		vaultfs.WithHTTPClient(&http.Client{Transport: inproc.Transport{Handler: vaulttest.New("token")}}),
		vaultfs.WithToken(func(context.Context) (string, error) { return "token", nil }))
	if err != nil {
		log.Fatal(err)
	}
	if err := p.CreateFile(ctx, strings.NewReader("the key")); err != nil {
		log.Fatal(err)
	}
	if err := p.Remove(ctx); err != nil {
		log.Fatal(err)
	}
	if _, err := vfs.Undelete(ctx, p); err != nil {
		log.Fatal(err)
	}
	data, err := p.ReadFile(ctx)
	fmt.Println(string(data), err)
	// Output: the key <nil>
}
