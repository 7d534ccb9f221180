package driver

import "time"

// ListRequest asks for one page of the keys that start with Prefix.
type ListRequest struct {
	Prefix string
	// Versions asks for every version and delete marker instead of the current
	// files. A store that turns out to have none fails with errors.ErrUnsupported.
	Versions bool
	// Shallow asks for one level: keys with a further slash after Prefix are
	// rolled up into Page.Folders.
	Shallow bool
	// Exact says that only the key Prefix itself is wanted. It is a hint: other
	// keys may be returned.
	Exact bool
	// Strict says that an empty listing will be reported as a job done. A store
	// that may be leaving files out should fail instead.
	Strict bool
	// Purging says that all that is listed is to go for good. A key that has
	// settings and has never had data is listed only then, as a delete marker.
	Purging bool
	// Leftovers asks also for what killed writes have left, which takes space and is
	// no file of the user's. Purging implies it.
	Leftovers bool
	// StartAfter, which starts with Prefix, skips the keys up to and including
	// it. Returning that one key all the same is harmless.
	StartAfter string
	// Cursor is the previous page's Next. Only Cursor and Limit change between
	// the pages of a listing.
	Cursor string
	// Limit is the most entries wanted. Zero means the store's full page.
	Limit int
}

// Page is part of a listing.
type Page struct {
	// Entries are in key order, folder placeholders included. A file's entries
	// stand together, in the store's true order.
	Entries []Entry
	// Folders are whole prefixes, each ending in a slash.
	Folders []string
	// Next is an opaque cursor, empty on the last page only. A page that is not
	// the last may have no entries.
	Next string
	// Seamless says that the page is known to start exactly where the one before
	// ended. Without it, a file at the end of that page is listed once more, in
	// case the store skipped the rest of its history.
	Seamless bool
	// NamesClash says that the store cannot have, or does not list, "a/b" beside a file "a".
	NamesClash bool
	// Now is the store's clock when it answered, as in an HTTP Date header, or
	// zero if it does not tell. Ages are counted by it.
	Now time.Time
	// Unreadable has the folders that the page passes over because they may not be
	// read, by prefix. An operation fails with that error, unless it reports them.
	Unreadable map[string]error
}
