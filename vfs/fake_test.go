package vfs_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestMain(m *testing.M) {
	// Property tests are repeatable, unless -rapid.seed says otherwise.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// tree is a store's content: each key's version IDs, newest first. An ID that
// starts with "m" is a delete marker, and one that starts with "s" a snapshot.
type tree map[string][]string

// epoch is when the oldest version of each file was written. Each next one is a day later.
var epoch = time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

// fake is a backend that misbehaves on request, and that fails the test if a
// delete ever changes what a reader sees to anything but nothing.
type fake struct {
	t        assert.TestingT
	traits   driver.Traits
	pageSize int
	// lostCursor is what a listing does when its cursor's entry has been deleted:
	// "replay" the key, "skip" the rest of it, or by default go on correctly.
	lostCursor string
	mayExpose  bool

	// The hooks run without the lock.
	beforeList   func(driver.ListRequest) error
	afterList    func(driver.ListRequest, *driver.Page)
	beforeDelete func(context.Context, driver.DeleteRequest) error
	result       func(driver.Entry) *driver.DeleteResult // if not nil, in place of deleting

	mu      sync.Mutex
	files   map[string][]driver.Entry // newest first
	keys    []string
	lists   []driver.ListRequest
	deletes []driver.DeleteRequest
}

type fakePath struct{ vfs.Core }

func newFake(t assert.TestingT, content tree) *fake {
	f := &fake{t: t, pageSize: 1000, files: map[string][]driver.Entry{}}
	f.traits = driver.Traits{URL: "fake://b", Versioned: true, Markers: true, Seeks: true, MaxBatch: 1000}
	for key, ids := range content {
		for i, id := range ids {
			f.files[key] = append(f.files[key], fakeEntry(key, id, len(ids)-1-i, i == 0))
		}
	}
	f.keys = slices.Sorted(maps.Keys(f.files))
	return f
}

func fakeEntry(key, id string, age int, current bool) driver.Entry {
	e := driver.Entry{Key: key, VersionID: id, ModTime: epoch.Add(time.Duration(age) * day), Current: current, ETag: id + strconv.Itoa(age)}
	if e.DeleteMarker, e.Snapshot = id[0] == 'm', id[0] == 's'; !e.DeleteMarker {
		e.Size = 10
	}
	return e
}

// likeGCS lists oldest first and has no markers: a file with one on top has no current version.
func (f *fake) likeGCS() *fake {
	f.traits.Markers, f.traits.OldestFirst = false, true
	for key, entries := range f.files {
		f.files[key] = slices.DeleteFunc(entries, func(e driver.Entry) bool { return e.DeleteMarker })
	}
	return f
}

func (f *fake) path(key string) vfs.Path {
	return vfs.NewPath(f, key, func(c vfs.Core) *fakePath { return &fakePath{c} })
}

// put writes a new current entry, as another client would.
func (f *fake) put(key, id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	age := 20000 + len(f.files[key])
	rest := slices.DeleteFunc(f.files[key], func(e driver.Entry) bool { return e.VersionID == id })
	for i := range rest {
		rest[i].Current = false
	}
	f.files[key] = append([]driver.Entry{fakeEntry(key, id, age, true)}, rest...)
	if i, found := slices.BinarySearch(f.keys, key); !found {
		f.keys = slices.Insert(f.keys, i, key)
	}
}

// erase deletes an entry, as another client would.
func (f *fake) erase(key, id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	entries := f.files[key]
	for i := range entries {
		if entries[i].VersionID == id {
			// Sweeps start at the newest, so this moves little.
			copy(entries[1:], entries[:i])
			entries = entries[1:]
			break
		}
	}
	if f.files[key] = entries; len(entries) > 0 && !entries[0].Current && f.traits.Markers {
		entries[0].Current = true
		assert.True(f.t, f.mayExpose || entries[0].DeleteMarker, "deleting %s of %q brought back %s", id, key, entries[0].VersionID)
	}
}

func (f *fake) content() tree {
	f.mu.Lock()
	defer f.mu.Unlock()
	content := tree{}
	for key, entries := range f.files {
		for _, e := range entries {
			content[key] = append(content[key], e.VersionID)
		}
	}
	return content
}

func (f *fake) Traits() driver.Traits { return f.traits }

func (f *fake) Stat(_ context.Context, req driver.StatRequest) (vfs.Info, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if entries := f.files[req.Key]; len(entries) > 0 && entries[0].Current && !entries[0].DeleteMarker {
		return vfs.Info{VersionID: entries[0].VersionID, ModTime: entries[0].ModTime, ETag: entries[0].ETag, Size: entries[0].Size}, nil
	}
	return vfs.Info{}, driver.Classify(fs.ErrNotExist, errors.New("404"))
}

func (f *fake) Read(context.Context, driver.ReadRequest) (io.ReadCloser, vfs.Info, error) {
	return nil, vfs.Info{}, errors.ErrUnsupported
}

func (f *fake) Write(context.Context, driver.WriteRequest) (vfs.Info, error) {
	return vfs.Info{}, errors.ErrUnsupported
}

func (f *fake) List(_ context.Context, req driver.ListRequest) (driver.Page, error) {
	if strings.HasSuffix(req.Prefix, origin.Folder) {
		return driver.Page{}, nil // it holds no history copy, and the hooks are about histories
	}
	if f.beforeList != nil {
		if err := f.beforeList(req); err != nil {
			return driver.Page{}, err
		}
	}
	page := f.list(req)
	if f.afterList != nil {
		f.afterList(req, &page)
	}
	return page, nil
}

func (f *fake) list(req driver.ListRequest) (page driver.Page) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lists = append(f.lists, req)
	page.Seamless = f.lostCursor == ""
	assert.True(f.t, req.StartAfter == "" || strings.HasPrefix(req.StartAfter, req.Prefix))
	limit := f.pageSize
	if req.Limit > 0 {
		limit = min(limit, req.Limit)
	}
	var cursorKey string
	var cursorTime int64
	if req.Cursor != "" {
		_, err := fmt.Sscanf(req.Cursor, "%d %q", &cursorTime, &cursorKey)
		assert.NoError(f.t, err)
	}
	from, _ := slices.BinarySearch(f.keys, max(req.Prefix, req.StartAfter, cursorKey))
	for _, key := range f.keys[from:] {
		if !strings.HasPrefix(key, req.Prefix) {
			break
		}
		if key == req.StartAfter {
			continue
		}
		for _, e := range f.rest(key, key == cursorKey, cursorTime) {
			if !req.Versions && (!e.Current || e.DeleteMarker) {
				continue
			}
			if len(page.Entries) == limit {
				last := page.Entries[limit-1]
				page.Next = fmt.Sprintf("%d %q", last.ModTime.Unix(), last.Key)
				return page
			}
			page.Entries = append(page.Entries, e)
		}
	}
	return page
}

// rest returns the entries of a key in listing order, from the cursor if it is there.
func (f *fake) rest(key string, atCursor bool, cursorTime int64) []driver.Entry {
	entries := f.files[key]
	if f.traits.OldestFirst {
		entries = slices.Clone(entries)
		slices.Reverse(entries)
	}
	if !atCursor {
		return entries
	}
	switch found := slices.ContainsFunc(entries, func(e driver.Entry) bool { return e.ModTime.Unix() == cursorTime }); {
	case !found && f.lostCursor == "replay":
		return entries
	case !found && f.lostCursor == "skip", f.lostCursor == "always skip":
		return nil
	}
	for i, e := range entries {
		if at := e.ModTime.Unix(); at != cursorTime && at > cursorTime == f.traits.OldestFirst {
			return entries[i:]
		}
	}
	return nil
}

func (f *fake) Delete(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	f.mu.Lock()
	f.deletes = append(f.deletes, req)
	f.mu.Unlock()
	assert.True(f.t, len(req.Entries) >= 1 && len(req.Entries) <= f.traits.MaxBatch, "a batch of %d", len(req.Entries))
	if f.beforeDelete != nil {
		if err := f.beforeDelete(ctx, req); err != nil {
			return nil, err
		}
	}
	// A store may take a batch in any order, and newest first is the worst.
	order := make([]int, len(req.Entries))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return req.Entries[b].ModTime.Compare(req.Entries[a].ModTime) })
	results := make([]driver.DeleteResult, len(req.Entries))
	for _, i := range order {
		e := req.Entries[i]
		if f.result != nil {
			if r := f.result(e); r != nil {
				results[i] = *r
				continue
			}
		}
		if req.Permanent {
			f.erase(e.Key, e.VersionID)
		} else {
			f.put(e.Key, "m+")
			results[i].Marked = true
		}
	}
	return results, nil
}

// refuse makes the deletes of entries, each given as "key id", fail with err.
func (f *fake) refuse(err error, entries ...string) {
	f.result = func(e driver.Entry) *driver.DeleteResult {
		if slices.Contains(entries, e.Key+" "+e.VersionID) {
			return &driver.DeleteResult{Err: err}
		}
		return nil
	}
}

// history returns n IDs, newest first: prefix+n down to prefix+1.
func history(prefix string, n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = prefix + strconv.Itoa(n-i)
	}
	return ids
}

// deletedFiles returns n files below t/, each [m, v1].
func deletedFiles(n int) tree {
	content := tree{}
	for i := range n {
		content[fmt.Sprintf("t/%06d", i)] = []string{"m", "v1"}
	}
	return content
}

var (
	errDenied    = driver.Classify(fs.ErrPermission, errors.New("denied"))
	errPassing   = driver.Classify(vfs.ErrTransient, errors.New("500"))
	errThrottled = driver.Classify(vfs.ErrThrottled, errors.New("slow down"))
	errLocked    = &vfs.LockedError{Mode: vfs.Compliance, RetainUntil: epoch.Add(9000 * day)}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errOf[T any](_ T, err error) error { return err }
