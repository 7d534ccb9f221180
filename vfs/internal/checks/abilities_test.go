package checks_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

func TestAStoreHasExactlyTheAbilitiesThatItNames(t *testing.T) {
	for _, backend := range stores.All() {
		for _, plain := range []bool{false, true} {
			t.Run(fmt.Sprint(backend, " plain=", plain), func(t *testing.T) {
				ctx := t.Context()
				s := stores.New(t, stores.Setup{Backend: backend, Plain: plain, Locks: true}).Seed("d/k=1", "d/k=2", "d/gone=1", "-d/gone")
				file := s.Root.Join("d/k")
				write := func(opt vfs.WriteOption) error { return s.Root.Join("new").WriteFile(ctx, strings.NewReader("x"), opt) }
				can := must(vfs.AbilitiesOf(file))
				check := func(what string, named bool, err error) {
					assert.Equal(t, named, !errors.Is(err, errors.ErrUnsupported), "%s: %v", what, err)
				}

				var hasMarker bool
				for v := range vfs.Versions(ctx, s.Root.Join("d/gone")) {
					hasMarker = hasMarker || v.DeleteMarker
				}
				assert.Equal(t, can.DeleteMarkers, hasMarker)
				check("versions", can.Versions, histErr(vfs.AsOf(file, time.Now().Add(time.Hour)).Stat(ctx)))
				oldest := slices.IndexFunc(s.Dump()["d/k"], func(e stores.Entry) bool { return e.Data == "1" })
				check("restore", can.Restore, histErr(vfs.Restore(ctx, file, s.Dump()["d/k"][max(oldest, 0)].ID)))
				check("metadata", can.Metadata, write(vfs.WithMetadata(map[string]string{"a": "b"})))
				check("headers", can.Headers, write(vfs.WithHeaders(vfs.Headers{CacheControl: "no-store"})))
				check("tags", can.Tags, write(vfs.WithTags(map[string]string{"a": "b"})))
				check("locks", can.Locks, vfs.SetLegalHold(ctx, file, "", true))
				check("uploads", can.Uploads, histErr(vfs.AbortUploads(ctx, s.Root.Join("d"), time.Hour)))
				if backend != stores.GCS { // the model's client has no key to sign with
					check("links", can.SignedURLs, histErr(vfs.SignedURL(ctx, file, time.Hour)))
				}
				assert.Equal(t, can, must(vfs.AbilitiesOf(struct{ vfs.Path }{file})))
			})
		}
	}
}
