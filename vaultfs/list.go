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

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// pageKeys is large because each page lists the folders above it again.
const pageKeys = 5000

// List puts pages together itself: Vault lists the names of one folder, and no more.
// A page has whole histories, and its cursor is its last name.
func (b *backend) List(ctx context.Context, req driver.ListRequest) (page driver.Page, err error) {
	if req.Exact {
		page.Entries, page.Now, err = b.entries(ctx, req.Prefix, req)
		return page, err
	}
	w := walk{backend: b, req: req, after: max(req.Cursor, req.StartAfter), limit: min(cmp.Or(req.Limit, pageKeys), pageKeys)}
	if err := w.collect(ctx, req.Prefix[:strings.LastIndexByte(req.Prefix, '/')+1]); err != nil {
		return page, err
	}
	page.Now = w.now
	page.Seamless = true
	if len(w.names) > w.limit {
		w.names = w.names[:w.limit]
		page.Next = w.names[w.limit-1]
	}
	var files []string
	for _, name := range w.names {
		if strings.HasSuffix(name, "/") {
			page.Folders = append(page.Folders, name)
		} else {
			files = append(files, name)
		}
	}
	histories := make([][]driver.Entry, len(files))
	err = pool.Each(ctx, retry.Concurrency(ctx), len(files), func(ctx context.Context, i int) error {
		return b.insist(ctx, func(ctx context.Context) (err error) {
			histories[i], _, err = b.entries(ctx, files[i], req)
			return err
		})
	})
	page.Entries = slices.Concat(histories...)
	return page, err
}

// entries returns a key's history, or only its live version, and the server's time.
func (b *backend) entries(ctx context.Context, key string, req driver.ListRequest) ([]driver.Entry, time.Time, error) {
	if req.Versions {
		return b.fromMetadata(ctx, key, req, true)
	}
	// A read of the live version tells all about it.
	s, err := b.secret(ctx, key, 0)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return b.fromMetadata(ctx, key, req, false)
	case err != nil || s.missing:
		return nil, s.date, err
	}
	e := driver.Entry{Key: key, VersionID: strconv.Itoa(s.Metadata.Number), ModTime: s.Metadata.Created, ETag: s.etag(), Current: true}
	s.describe(&e)
	return []driver.Entry{e}, s.date, nil
}

// describe gives an entry what only a read tells.
func (s secret) describe(e *driver.Entry) {
	e.Size = int64(len(s.content))
	e.Unreadable = false
	e.Checksum = s.checksum()
	e.Foreign = !s.isFile
}

// fromMetadata is entries by way of the key's metadata. With mayRead it tries to read each version too.
func (b *backend) fromMetadata(ctx context.Context, key string, req driver.ListRequest, mayRead bool) ([]driver.Entry, time.Time, error) {
	m, err := b.metadata(ctx, key)
	stored := m.stored()
	history := req.Versions
	if err != nil || m.missing || (m.Current == 0 && !req.Purging) {
		return nil, m.date, err
	} else if history && len(stored) == 0 {
		return []driver.Entry{m.remnant(key)}, m.date, nil
	}
	var entries []driver.Entry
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
				s.describe(&e)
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
