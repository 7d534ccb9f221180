package copies_test

import (
	"slices"
	"testing"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// deleted stands for a delete in a history, which is otherwise contents, oldest first.
const deleted = "-"

// histories are by the names below a tree.
type histories map[string][]string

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
	"memfs": func(t *testing.T, bucket string) store {
		return store{markers: true, dates: true}.in(newBucket(t, stores.Memfs, bucket, 4))
	},
	"s3": func(t *testing.T, bucket string) store {
		return store{markers: true, dates: true}.in(newBucket(t, stores.S3, bucket, 0))
	},
	"gcs": func(t *testing.T, bucket string) store {
		return store{dates: true}.in(newBucket(t, stores.GCS, bucket, 5))
	},
	"azure": func(t *testing.T, bucket string) store {
		return store{}.in(newBucket(t, stores.Azure, bucket, 5))
	},
	"vault": func(t *testing.T, bucket string) store {
		return store{dates: true, hides: true}.in(newBucket(t, stores.Vault, bucket, 0))
	},
}

func newBucket(t *testing.T, backend, name string, pageSize int) stores.Store {
	return stores.Start(t, stores.Setup{Backend: backend, PageSize: pageSize}).Bucket(name)
}

func (s store) in(bucket stores.Store) store {
	s.tree = bucket.Root.Join("tree")
	s.dump = func() histories {
		h := histories{}
		for name, history := range bucket.Dump().Below("tree/") {
			if !origin.InRecord("", name) {
				h[name] = eventsOf(history)
			}
		}
		return h
	}
	return s
}

func eventsOf(history stores.History) (events []string) {
	for _, e := range slices.Backward(history) {
		if e.Marker {
			events = append(events, deleted)
		} else {
			events = append(events, e.Data)
		}
	}
	if !history[0].Current {
		events = append(events, deleted)
	}
	return events
}

// carelessS3 ignores every condition on a write or a delete.
func carelessS3(t *testing.T, name string) store {
	bucket := newBucket(t, stores.S3, name, 0)
	bucket.S3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		r.HTTP.Header.Del("If-Match")
		r.HTTP.Header.Del("If-None-Match")
		return s3test.Fault{}
	}})
	return store{markers: true, dates: true}.in(bucket)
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
