package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"unicode/utf8"

	"github.com/versofs/versofs/vfs"
)

const (
	boundsFormat = 1
	// maxBoundsFile has room for the most bounds, each of the greatest length.
	maxBoundsFile = 4 << 20
)

// boundsFile is what verso split prints, and --shards reads. Users store it.
type boundsFile struct {
	Format int    `json:"format"`
	URL    string `json:"url"`
	// Shards is one more than there are bounds, so that a lost line shows.
	Shards int     `json:"shards"`
	Bounds []bound `json:"bounds"`
}

// bound is any bytes. JSON holds only Unicode, so "%" and what cannot be printed are written as %XX.
type bound string

func (b bound) MarshalText() ([]byte, error) { return []byte(escape(string(b), "%%%02X", "%")), nil }

func (b *bound) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*b = bound(name)
	return err
}

// findBounds splits a tree into n shards, and says on stderr what that took.
func (a *app) findBounds(ctx context.Context, t target, n int, opts ...vfs.SweepOption) (boundsFile, error) {
	if err := t.checkElements(); err != nil {
		return boundsFile{}, err
	}
	split, err := vfs.SplitTree(ctx, t.withHistory().Path, n, opts...)
	if err != nil {
		return boundsFile{}, err
	}
	a.result.Probes = &probesJSON{Requests: split.Requests, Listed: split.Listed, Estimate: split.Entries}
	if split.Entries > 0 {
		a.notef("Split about %s into %s. The probes took %s, and listed %s.",
			counted(split.Entries, "entry"), counted(n, "shard"), counted(split.Requests, "request"), counted(split.Listed, "entry"))
	} else if err := t.refuseWildcard(); err != nil {
		return boundsFile{}, err
	} else if t.isOneFile(ctx) {
		return boundsFile{}, usagef("%s is a file, and shards divide a tree, never one file's history; name a folder", t.url)
	} else {
		a.warnf("nothing is stored below %s, so these bounds balance nothing.", t.url)
		a.warnOfSpelling(t)
	}
	file := boundsFile{Format: boundsFormat, URL: t.url, Shards: n, Bounds: make([]bound, len(split.Bounds))}
	for i, name := range split.Bounds {
		file.Bounds[i] = bound(name)
	}
	return file, nil
}

// probesJSON is what finding bounds took, and how many entries the tree seems to have.
type probesJSON struct {
	Requests int64 `json:"requests"`
	Listed   int64 `json:"listed"`
	Estimate int64 `json:"estimate"`
}

// encode returns the file's text: printable UTF-8, with one bound to a line.
func (f boundsFile) encode() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(f) // none of its types can fail
	return text.Bytes()
}

// hash tells the shards of one split from those of another.
func (f boundsFile) hash() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %x", f.URL, f.Bounds))
	return fmt.Sprintf("%x", sum[:6])
}

func (f boundsFile) split() (s vfs.Split) {
	for _, b := range f.Bounds {
		s.Bounds = append(s.Bounds, string(b))
	}
	return s
}

func readBounds(name string) (f boundsFile, _ error) {
	file, err := os.Open(name)
	if err != nil {
		return f, usagef("--shards takes a file that verso split has printed, and cannot read %s: %s", printable(name), reason(err))
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxBoundsFile+1))
	if err == nil {
		err = f.decode(text)
	}
	if err != nil {
		return f, usagef("--shards cannot use %s: %v; make it with verso split", printable(name), err)
	}
	return f, nil
}

func (f *boundsFile) decode(text []byte) error {
	switch text = bytes.TrimPrefix(text, []byte("\uFEFF")); {
	case len(text) > maxBoundsFile:
		return fmt.Errorf("it is larger than %s", size(maxBoundsFile))
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty")
	case !utf8.Valid(text):
		return errors.New("it is not saved as UTF-8")
	}
	switch err := json.Unmarshal(text, f); {
	case f.Format > boundsFormat:
		return fmt.Errorf("it has format %d, which needs a newer verso", f.Format)
	case err != nil:
		return fmt.Errorf("it is damaged, or is not JSON (%w)", err)
	case f.Format != boundsFormat || f.URL == "":
		return errors.New("it lacks the format or the URL")
	case f.Shards != len(f.Bounds)+1:
		return fmt.Errorf("it has %s, which do not make %s", counted(len(f.Bounds), "bound"), counted(f.Shards, "shard"))
	}
	var before bound
	for i, b := range f.Bounds {
		if b <= before {
			return fmt.Errorf("bound %d, %q, is empty or does not sort after the one before", i+1, b)
		}
		before = b
	}
	return nil
}
