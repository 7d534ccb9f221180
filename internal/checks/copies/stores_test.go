package copies_test

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/internal/testenv/inproc"
	"github.com/versofs/versofs/internal/testenv/vaulttest"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

// deleted stands for a delete in a history, which is otherwise contents, oldest first.
const deleted = "-"

// histories are by the names below a tree.
type histories map[string][]string

func (h histories) add(key, event string) {
	if name, ok := strings.CutPrefix(key, "tree/"); ok && !origin.InRecord("", key) {
		h[name] = append(h[name], event)
	}
}

// store is a tree on a server of its own.
type store struct {
	tree vfs.Path
	// dump asks the server itself. One without markers shows only a final delete.
	dump func() histories
	// markers says that the store has them, and dates that it records when a file was deleted.
	markers, dates bool
	// hides says that a version cannot be read once a delete has ended it.
	hides bool
}

// backends makes a store in a bucket of the given name. Pages are short, so that histories cross them.
var backends = map[string]func(t *testing.T, bucket string) store{
	"memfs": func(_ *testing.T, bucket string) store {
		root := memfs.New(bucket, memfs.WithVersions(), memfs.WithPageSize(4))
		return store{tree: root.Join("tree"), markers: true, dates: true, dump: func() histories {
			h := histories{}
			for _, v := range slices.Backward(root.Dump()) {
				h.add(v.Key, eventOf(v.Data, v.DeleteMarker))
			}
			return h
		}}
	},
	"s3": func(t *testing.T, bucket string) store { return s3Store(t, bucket, s3test.Hooks{}) },
	"gcs": func(t *testing.T, bucket string) store {
		server := gcstest.New()
		server.SetBucket(bucket, gcstest.Bucket{Versioning: true})
		server.SetPageSize(5)
		client, err := gcstest.NewClient(&http.Client{Transport: gcstest.Transport(server)})
		require.NoError(t, err)
		return store{tree: gcsfs.New(client, bucket, gcsfs.WithVersions()).Join("tree"), dates: true, dump: func() histories {
			h, all := histories{}, server.Dump(bucket)
			for i, o := range all {
				if h.add(o.Name, string(o.Data)); !o.Live() && (i+1 == len(all) || all[i+1].Name != o.Name) {
					h.add(o.Name, deleted)
				}
			}
			return h
		}}
	},
	"azure": func(_ *testing.T, bucket string) store {
		server := aztest.New()
		server.SetVersioning(true)
		server.SetContainer(bucket, aztest.Settings{})
		server.SetPageSize(5)
		return store{tree: azfs.New(server.Client(), bucket, azfs.WithVersions()).Join("tree"), dump: func() histories {
			h, all := histories{}, server.Dump(bucket)
			for i, b := range all {
				if h.add(b.Name, string(b.Data)); !b.Current && (i+1 == len(all) || all[i+1].Name != b.Name) {
					h.add(b.Name, deleted)
				}
			}
			return h
		}}
	},
	"vault": func(t *testing.T, name string) store {
		server := vaulttest.New("token")
		server.SetMaxVersions("secret", 100)
		tree, err := vaultfs.Open(t.Context(), "vault://"+name+".invalid/secret/tree",
			vaultfs.WithHTTPClient(&http.Client{Transport: inproc.Transport{Handler: server}}),
			vaultfs.WithToken(func(context.Context) (string, error) { return "token", nil }))
		require.NoError(t, err)
		return store{tree: tree, dates: true, hides: true, dump: func() histories {
			h := histories{}
			for key, versions := range server.Dump("secret") {
				for i, v := range versions {
					var data []byte
					require.NoError(t, json.Unmarshal(v.Data["file"], &data))
					if h.add(key, string(data)); v.Deleted && i+1 == len(versions) {
						h.add(key, deleted)
					}
				}
			}
			return h
		}}
	},
}

func s3Store(t *testing.T, bucket string, hooks s3test.Hooks) store {
	server := s3test.New(t, s3test.WithoutSocket(), s3test.WithBucket(bucket, s3test.Versioned))
	server.SetHooks(hooks)
	return store{tree: s3fs.New(server.Client(), bucket).Join("tree"), markers: true, dates: true, dump: func() histories {
		h := histories{}
		versions, err := server.Versions(bucket, "")
		require.NoError(t, err)
		for _, v := range slices.Backward(versions) {
			h.add(v.Key, eventOf(v.Body, v.DeleteMarker))
		}
		return h
	}}
}

// carelessS3 ignores every condition on a write or a delete.
func carelessS3(t *testing.T, bucket string) store {
	return s3Store(t, bucket, s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		r.HTTP.Header.Del("If-Match")
		r.HTTP.Header.Del("If-None-Match")
		return s3test.Fault{}
	}})
}

func eventOf(data []byte, marker bool) string {
	if marker {
		return deleted
	}
	return string(data)
}

// withoutMarkers leaves of each history what a store without markers shows.
func (h histories) withoutMarkers() histories {
	out := histories{}
	for name, events := range h {
		if data := slices.DeleteFunc(slices.Clone(events), func(e string) bool { return e == deleted }); len(data) > 0 {
			if out[name] = data; events[len(events)-1] == deleted {
				out[name] = append(data, deleted)
			}
		}
	}
	return out
}
