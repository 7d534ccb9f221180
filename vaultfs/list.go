package vaultfs

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// pageKeys is large because each page lists the folders above it again.
	pageKeys = 1000
	// readers is how many keys of a page are looked at side by side.
	readers = 16
)

// List puts pages together itself: Vault lists the names of one folder, and no more.
// A page has whole histories, and its cursor is its last name.
func (b *backend) List(ctx context.Context, req driver.ListRequest) (page driver.Page, err error) {
	if req.Exact {
		page.Entries, page.Now, err = b.entries(ctx, req.Prefix, req)
		return page, err
	}
	w := walk{backend: b, req: req, after: max(req.Cursor, req.StartAfter), limit: min(cmp.Or(req.Limit, pageKeys), pageKeys)}
	if err := w.folder(ctx, req.Prefix[:strings.LastIndexByte(req.Prefix, '/')+1]); err != nil {
		return page, err
	}
	page.Now = w.now
	page.Seamless = true
	if len(w.names) > w.limit {
		w.names = w.names[:w.limit]
		page.Next = w.names[w.limit-1]
	}
	histories := make([][]driver.Entry, len(w.names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, name := range w.names {
		if strings.HasSuffix(name, "/") {
			page.Folders = append(page.Folders, name)
			continue
		}
		group.Go(func() error {
			return b.insist(ctx, func(ctx context.Context) (err error) {
				histories[i], _, err = b.entries(ctx, name, req)
				return err
			})
		})
	}
	err = group.Wait()
	page.Entries = slices.Concat(histories...)
	return page, err
}

// walk collects the names of a page, and one more, in byte order.
type walk struct {
	*backend
	req   driver.ListRequest
	after string
	limit int

	names []string
	now   time.Time
}

func (w *walk) folder(ctx context.Context, dir string) (err error) {
	var names []string
	var date time.Time
	list := func(ctx context.Context) (err error) {
		names, date, err = w.namesIn(ctx, dir)
		return err
	}
	if w.now.IsZero() {
		err = list(ctx) // nothing is lost yet if vfs starts the page again
		w.now = date
	} else {
		err = w.insist(ctx, list)
	}
	for i := 0; err == nil && i < len(names) && len(w.names) <= w.limit; i++ {
		name := dir + names[i]
		switch descend := strings.HasSuffix(name, "/") && !w.req.Shallow; {
		case name == dir || !strings.HasPrefix(name, w.req.Prefix):
		case descend && (name > w.after || strings.HasPrefix(w.after, name)):
			err = w.folder(ctx, name)
		case name > w.after:
			w.names = append(w.names, name)
		}
	}
	return err
}

// namesIn returns a folder's names in byte order, and the server's time.
func (b *backend) namesIn(ctx context.Context, dir string) (names []string, date time.Time, err error) {
	err = untilFresh(ctx, func() (bool, error) {
		written := b.changes.namesIn(dir)
		var listed struct{ Keys []string }
		got, err := b.call(ctx, dir, request{endpoint: listKeys, query: "list=true", into: &listed})
		if err == nil && !got.missing && listed.Keys == nil {
			err = errGarbled
		}
		names = listed.Keys
		date = got.date
		slices.Sort(names)
		return slices.ContainsFunc(written, func(name string) bool {
			_, found := slices.BinarySearch(names, name)
			return !found
		}), err
	})
	return names, date, err
}

// entries returns a key's history, or only its live version, and the server's time.
func (b *backend) entries(ctx context.Context, key string, req driver.ListRequest) ([]driver.Entry, time.Time, error) {
	m, err := b.metadata(ctx, key)
	stored := m.stored()
	history := req.Versions
	if err != nil || m.missing || (m.Current == 0 && !req.Purging) {
		return nil, m.date, err
	} else if history && len(stored) == 0 {
		return []driver.Entry{m.remnant(key)}, m.date, nil
	}
	var entries []driver.Entry
	mayRead := true
	for i, n := range stored {
		if !history && n != m.Current {
			break
		}
		v := m.Versions[n]
		deleted := m.deleted(n)
		r := recordOf(m.Custom, n, v)
		e := driver.Entry{Key: key, VersionID: strconv.Itoa(n), ModTime: v.Created, ETag: v.etag(n), Size: r.Size, Unreadable: true}
		e.NextLost = m.Versions[n+1].Destroyed
		e.OlderLost = i == len(stored)-1 && n > 1
		// Only a read tells the size, and whether a deletion within this second has come.
		if mayRead && !v.deletedBy(m.date) {
			switch s, err := b.secret(ctx, key, n); {
			case errors.Is(err, fs.ErrPermission):
				mayRead = false // a token that only deletes need not see secrets
			case err != nil:
				return nil, m.date, err
			case s.gone() || s.etag() != e.ETag:
			case s.missing:
				deleted = true
				v = s.Metadata.version
			default:
				deleted = false
				e.Size = int64(len(s.content))
				e.Unreadable = false
				e.Checksum = s.checksum()
				e.Foreign = !s.isFile
			}
		}
		e.SizeDenied = !mayRead && !deleted
		e.Current = n == m.Current && !deleted
		e.Replaced = m.Versions[n+1].Created
		if e.NextLost {
			e.Replaced = m.originalTime(key, n+1)
		}
		if deleted && (n == m.Current || v.deletedBy(e.Replaced)) {
			e.Replaced = v.Deletion.Time
		}
		if r.Deleted != 0 && n != m.Current {
			e.Replaced = time.Unix(0, r.Deleted).UTC()
		}
		if history || e.Current {
			entries = append(entries, e)
		}
	}
	return entries, m.date, nil
}

// originalTime is when a version was written, or in a history copy its source.
// The lister cannot ask a destroyed version for that.
func (m metadata) originalTime(key string, n int) time.Time {
	v := m.Versions[n]
	if mark, _ := origin.ReadMark(key, recordOf(m.Custom, n, v).Marks); mark != nil {
		return mark.Time
	}
	return v.Created
}

// remnant stands for a key without data, so that it can be deleted.
func (m metadata) remnant(key string) driver.Entry {
	e := driver.Entry{Key: key, VersionID: strconv.Itoa(m.Current), DeleteMarker: true, Current: true, ModTime: m.Created}
	e.OlderLost = m.Current > 0
	last := m.Versions[m.Current]
	if m.deleted(m.Current) {
		e.ModTime = last.Deletion.Time
	} else if m.Current > 0 {
		e.ModTime = last.Created
		e.NextLost = true // Vault does not tell how long that version could be read
	}
	return e
}

// checksum is an MD5 for a file, so that it can be compared with another store's. It is never stored.
func (s secret) checksum() string {
	content := s.content
	if !s.isFile {
		content = append([]byte("\x00not a file\x00"), content...) // unlike a file that holds the same JSON
	}
	sum := md5.Sum(content)
	return hex.EncodeToString(sum[:])
}
