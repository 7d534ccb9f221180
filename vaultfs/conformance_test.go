package vaultfs_test

import (
	"context"
	"strings"
	"testing"

	"github.com/versofs/versofs/testing/vfstest"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestConformance(t *testing.T) {
	onBoth(t, func(_ context.Context, s *store) {
		s.post("config", object{"cas_required": true, "max_versions": 20})
		var mux vfs.Mux
		vaultfs.Register(&mux, s.options()...)
		vfstest.Run(s.t, vfstest.Store{
			Root: s.root, NoBucket: s.open("nomount"), Open: mux.Open, History: true,
			List: func(_ context.Context, prefix string) ([]driver.Entry, error) { return s.stored(prefix), nil },
			Limits: vfstest.Limits{
				NoUncleanKeys: true, NoControlKeys: true, NoPlaceholders: true, FoldersLinger: true,
				NoMetadata: true, NoLargeFiles: true, NoReadAfterRemove: true, NoServerCopy: true,
			},
		})
	})
}

// stored shows a key that has outlived its data as a marker, so that the suite sees it.
func (s *store) stored(dir string) (entries []driver.Entry) {
	var listed struct{ Data struct{ Keys []string } }
	s.api("LIST", s.mount+"/metadata/"+dir, nil, &listed)
	for _, name := range listed.Data.Keys {
		if strings.HasSuffix(name, "/") {
			entries = append(entries, s.stored(dir+name)...)
			continue
		}
		states, before := s.key(dir+name).states(), len(entries)
		for i, state := range states {
			if id, fate, _ := strings.Cut(state, " "); fate != "destroyed" {
				entries = append(entries, driver.Entry{Key: dir + name, VersionID: id, Current: fate == "" && i == len(states)-1})
			}
		}
		if len(entries) == before {
			entries = append(entries, driver.Entry{Key: dir + name, DeleteMarker: true})
		}
	}
	return entries
}
