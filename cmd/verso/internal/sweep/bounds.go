package sweep

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"unicode/utf8"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

const (
	boundsFormat = 1
	// maxBoundsFile has room for the most bounds, each of the greatest length.
	maxBoundsFile = 4 << 20
)

// Bounds is what verso split prints, and --shards reads. Users store it.
type Bounds struct {
	Format int    `json:"format"`
	URL    string `json:"url"`
	// Shards is one more than there are bounds, so that a lost line shows.
	Shards int     `json:"shards"`
	Bounds []Bound `json:"bounds"`
}

// Bound is any bytes. JSON holds only Unicode, so "%" and what cannot be printed are written as %XX.
type Bound string

// MarshalText escapes the bound.
func (b Bound) MarshalText() ([]byte, error) { return []byte(ui.PercentEncode(string(b))), nil }

// UnmarshalText undoes MarshalText.
func (b *Bound) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*b = Bound(name)
	return err
}

// NewBounds returns the stored form of a split of the tree at url.
func NewBounds(url string, split vfs.Split) Bounds {
	f := Bounds{Format: boundsFormat, URL: url, Shards: len(split.Bounds) + 1, Bounds: []Bound{}}
	for _, name := range split.Bounds {
		f.Bounds = append(f.Bounds, Bound(name))
	}
	return f
}

// Encode returns the file's text: printable UTF-8, with one bound to a line.
func (f Bounds) Encode() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(f) // none of its types can fail
	return text.Bytes()
}

// hash tells the shards of one split from those of another.
func (f Bounds) hash() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %x", f.URL, f.Bounds))
	return fmt.Sprintf("%x", sum[:6])
}

func (f Bounds) split() (s vfs.Split) {
	for _, b := range f.Bounds {
		s.Bounds = append(s.Bounds, string(b))
	}
	return s
}

func readBounds(name string) (f Bounds, _ error) {
	text, err := cli.ReadAtMost(name, maxBoundsFile)
	if err != nil {
		return f, result.Usagef("--shards takes a file that verso split has printed, and cannot read %s: %s", ui.Printable(name), cli.Reason(err))
	}
	if err := f.decode(text); err != nil {
		return f, result.Usagef("--shards cannot use %s: %v; make it with verso split", ui.Printable(name), err)
	}
	return f, nil
}

func (f *Bounds) decode(text []byte) error {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	switch {
	case len(text) > maxBoundsFile:
		return fmt.Errorf("it is larger than %s", ui.Size(maxBoundsFile))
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
		return fmt.Errorf("it has %s, which do not make %s", ui.Counted(len(f.Bounds), "bound"), ui.Counted(f.Shards, "shard"))
	}
	var before Bound
	for i, b := range f.Bounds {
		if b <= before {
			return fmt.Errorf("bound %d, %q, is empty or does not sort after the one before", i+1, b)
		}
		before = b
	}
	return nil
}
