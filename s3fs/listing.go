package s3fs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/versofs/versofs/s3fs/internal/s3xml"
	"github.com/versofs/versofs/vfs/driver"
)

// listing is the reply to ListObjectVersions or ListObjectsV2. The SDK's own
// decoding puts versions and markers in two arrays, which loses their order.
type listing struct {
	entries []driver.Entry
	folders []string

	end   mark // the last entry or folder in the server's own order
	limit int  // the size of a full page

	truncated                       bool
	nextKey, nextVersion, nextToken string // nextKey is as it was sent, encoded or not
	suffix                          string // what MinIO adds to a key marker
	encoded                         bool   // the server says that it URL-encoded the keys
	plain                           bool   // it listed files, not versions

	// From the headers.
	server *quirks
	date   time.Time

	// While parsing.
	opaqueETags  bool
	sawTruncated bool
	entry, last  driver.Entry
}

var listingRoots = []string{"ListVersionsResult", "ListBucketResult", "ListBucketVersionsResult", "ListObjectVersionsResult"}

func newListing(header http.Header, limit int) *listing {
	l := &listing{limit: limit, server: quirksOf(header)}
	l.date, _ = http.ParseTime(header.Get("Date")) // zero if the server does not tell
	return l
}

func (l *listing) size() int { return len(l.entries) + len(l.folders) }

// parse reads the reply to a request for the keys with the given prefix.
func (l *listing) parse(body io.Reader, prefix string) error {
	err := s3xml.Reply(body, listingRoots, func(depth int, parent, name, text []byte) error {
		switch {
		case depth == 1:
			if len(l.entries) == 16 {
				// More than a few are probably a full page.
				l.entries = append(make([]driver.Entry, 0, max(l.limit, 17)), l.entries...)
			}
			return l.field(name, text)
		case depth > 2:
		case string(parent) == "Version" || string(parent) == "DeleteMarker" || string(parent) == "Contents":
			return l.entryField(name, text)
		case string(parent) == "CommonPrefixes" && string(name) == "Prefix":
			l.folders = append(l.folders, string(text))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !l.sawTruncated {
		return errors.New("the listing does not say whether it is complete")
	}
	if l.server.listsByFolder {
		prefix = strings.TrimSuffix(prefix, historyFolder)
	}
	if err := l.decodeKeys(prefix); err != nil {
		return err
	}
	l.findEnd()
	return nil
}

func (l *listing) field(name, text []byte) (err error) {
	switch string(name) {
	case "Version", "DeleteMarker", "Contents":
		if l.entry.Key == "" {
			return errors.New("an entry has no key")
		}
		l.entry.DeleteMarker = string(name) == "DeleteMarker"
		if string(name) == "Contents" {
			l.plain = true
			l.entry.Current = true
		}
		l.entry.ChecksumDeclared = l.server.servesAFolder
		l.entries = append(l.entries, l.entry)
		l.last = l.entry
		l.entry = driver.Entry{}
	case "IsTruncated":
		l.sawTruncated = true
		l.truncated, err = s3xml.Bool(text)
	case "MaxKeys":
		if n, _ := strconv.Atoi(string(bytes.TrimSpace(text))); n > 0 {
			l.limit = min(l.limit, n)
		}
	case "NextKeyMarker":
		l.nextKey = string(text)
	case "NextVersionIdMarker":
		l.nextVersion = string(text)
	case "NextContinuationToken":
		l.nextToken = string(text)
	case "EncodingType":
		l.encoded = string(text) == "url"
		if !l.encoded && len(text) > 0 {
			err = fmt.Errorf("the keys are in the unknown encoding %.20q", text)
		}
	}
	return err
}

func (l *listing) entryField(name, text []byte) (err error) {
	e := &l.entry
	switch string(name) {
	case "Key":
		if e.Key != "" {
			return errors.New("an entry has two keys")
		}
		e.Key = reuse(l.last.Key, text)
	case "VersionId":
		e.VersionID = reuse(driver.NullVersion, text)
	case "IsLatest":
		e.Current, err = s3xml.Bool(text)
	case "LastModified":
		err = e.ModTime.UnmarshalText(bytes.TrimSpace(text))
	case "ETag":
		e.ETag = quoted(reuse(l.last.ETag, text))
		if !l.opaqueETags {
			e.Checksum = e.ETag
		}
	case "Size":
		e.Size, err = strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
		if e.Size < 0 {
			err = errors.New("an entry has a negative size")
		}
	case "StorageClass":
		e.StorageClass = reuse(standardClass, text)
	}
	return err
}

// reuse is string(text), without a copy where likely is the same.
func reuse(likely string, text []byte) string {
	if likely == string(text) {
		return likely
	}
	return string(text)
}

// decodeKeys comes last, because EncodingType may follow the entries.
func (l *listing) decodeKeys(prefix string) error {
	// A server that does not encode shows U+FFFD for what XML cannot carry.
	// Within the prefix we know what that stands for.
	shown := prefix
	if !l.encoded && !s3xml.Carries(prefix) {
		shown = strings.Map(func(r rune) rune {
			if s3xml.Carries(string(r)) {
				return r
			}
			return '\uFFFD'
		}, prefix)
	}
	var raw, decoded string
	decode := func(key *string) (err error) {
		if *key != raw {
			raw = *key
			decoded = *key
			if l.encoded {
				decoded, err = url.QueryUnescape(raw)
			} else if rest, ok := strings.CutPrefix(raw, shown); ok && shown != prefix {
				decoded = prefix + rest
			}
		}
		*key = decoded
		if err == nil && !strings.HasPrefix(decoded, prefix) {
			err = fmt.Errorf("the listing of %q has the key %q", prefix, decoded)
		}
		return err
	}
	for i := range l.entries {
		if err := decode(&l.entries[i].Key); err != nil {
			return err
		}
	}
	for i := range l.folders {
		if err := decode(&l.folders[i]); err != nil {
			return err
		}
	}
	return nil
}
