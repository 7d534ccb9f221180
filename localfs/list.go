package localfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs/driver"
)

const pageSize = 1000

// rereads bounds how often a listing reads one folder. Each page has to read
// and sort the folders on its way again, so pages grow with them.
const rereads = 8

// List's cursor is the last key given. An empty folder is listed as a
// placeholder, so that it goes with its tree.
func (d *disk) List(ctx context.Context, req driver.ListRequest) (driver.Page, error) {
	prefix, rest := path.Split(req.Prefix)
	dir, err := d.filename(prefix)
	if err == nil && rest != "" {
		_, err = d.listedName(req.Prefix)
	}
	if err == nil && req.Purging && req.Cursor == "" && req.Prefix != "" {
		err = checkSpelling(filepath.Join(dir, rest))
	}
	if err != nil {
		return driver.Page{}, err
	}
	l := &lister{ctx: ctx, req: req, after: max(req.Cursor, req.StartAfter), page: driver.Page{Seamless: true, NamesClash: true, Unreadable: map[string]error{}}}
	if req.Exact && rest != "" {
		err = l.addFile(filepath.Join(dir, rest), req.Prefix)
	} else {
		err = l.walk(dir, prefix)
	}
	if err != nil && !errors.Is(err, fs.SkipAll) {
		return driver.Page{}, classify(err, toList)
	}
	return l.page, nil
}

// lister fills one page.
type lister struct {
	ctx   context.Context
	req   driver.ListRequest
	after string
	read  int // the most names in the folders that the next page would read again
	depth int // the names in the folders that are being walked
	page  driver.Page
}

// walk lists a folder, and returns fs.SkipAll when the page is full.
func (l *lister) walk(dir, prefix string) error {
	names, total, err := l.readNames(dir, prefix)
	if missing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if total == 0 && !l.req.Shallow && prefix > l.after && strings.HasPrefix(prefix, l.req.Prefix) {
		return l.addPlaceholder(dir, prefix)
	}
	l.depth += total
	l.read = max(l.read, l.depth)
	for _, name := range names {
		switch key := prefix + name; {
		case !strings.HasSuffix(name, "/"):
			err = l.addFile(filepath.Join(dir, name), key)
		case !l.req.Shallow:
			if err = l.walk(filepath.Join(dir, name), key); errors.Is(err, fs.ErrPermission) {
				l.page.Unreadable[key] = classify(err, toList)
				err = nil
			}
		default:
			if err = l.reserve(key); err == nil {
				l.page.Folders = append(l.page.Folders, key)
			}
		}
		if err != nil {
			return err
		}
	}
	l.depth -= total
	return nil
}

// readNames returns the names that are still wanted, and how many the folder
// has. A folder's name ends in a slash, so that they sort as their keys do.
func (l *lister) readNames(dir, prefix string) (names []string, total int, err error) {
	file, err := openToList(dir)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	for err == nil {
		var entries []fs.DirEntry
		entries, err = file.ReadDir(pageSize)
		for _, e := range entries {
			name := e.Name()
			if l.hides(dir, name) {
				continue
			}
			total++
			if e.IsDir() {
				name += "/"
			}
			key := prefix + name
			resumes := e.IsDir() && !l.req.Shallow && strings.HasPrefix(l.after, key)
			if strings.HasPrefix(key, l.req.Prefix) && (key > l.after || resumes) {
				names = append(names, key[len(prefix):])
			}
		}
		if err == nil {
			err = l.ctx.Err()
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	slices.Sort(names)
	return names, total, nil
}

// hides reports whether a name is this package's own, and is not to be listed.
func (l *lister) hides(dir, name string) bool {
	if !isTempName(name) {
		return name == lockName
	}
	wanted := l.req.Leftovers || l.req.Purging
	return !wanted || !isLeftover(filepath.Join(dir, name))
}

// reserve makes room on the page for key, or ends the page before it.
func (l *lister) reserve(key string) error {
	limit := l.req.Limit
	if limit == 0 {
		limit = max(pageSize, l.read/rereads)
	}
	if len(l.page.Entries)+len(l.page.Folders) >= limit {
		l.page.Next = l.after
		return fs.SkipAll
	}
	l.after = key
	return l.ctx.Err()
}

func (l *lister) addFile(name, key string) error {
	fi, err := os.Lstat(name)
	if missing(err) || (err == nil && fi.IsDir()) {
		return nil
	}
	if err != nil {
		return err
	}
	link := isLink(fi)
	if link {
		// A link to a file is described as Stat describes it.
		if target, err := os.Stat(name); err == nil && target.Mode().IsRegular() {
			fi = target
		}
	}
	return l.add(driver.Entry{Key: key, Size: fi.Size(), ModTime: fi.ModTime(), ETag: etag(fi), Stamp: stamp(fi), Link: link, Current: true})
}

func (l *lister) addPlaceholder(dir, key string) error {
	fi, err := os.Lstat(dir)
	if missing(err) || (err == nil && !fi.IsDir()) {
		return nil
	}
	if err != nil {
		return err
	}
	// A folder may have to stay: a mount point, or one that a write is using. As
	// an old entry, it would look to the next pass like a delete that had no effect.
	return l.add(driver.Entry{Key: key, ModTime: time.Now(), Current: true})
}

func (l *lister) add(e driver.Entry) error {
	err := l.reserve(e.Key)
	if err == nil {
		l.page.Entries = append(l.page.Entries, e)
	}
	return err
}
