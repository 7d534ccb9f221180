package vfs

import (
	"bytes"
	"encoding/json"
	"net/url"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/urls"
)

const splitFormat = 1

// storedSplit is what verso split prints. Users store it.
type storedSplit struct {
	Format int    `json:"format"`
	URL    string `json:"url"`
	// Shards is one more than there are bounds, so that a lost line shows.
	Shards int      `json:"shards"`
	Bounds []string `json:"bounds"`
}

// MarshalJSON writes the file of bounds that verso's --shards reads: the URL and the
// bounds, without the counts. JSON holds only Unicode, so in a bound "%" and what cannot
// be printed are written as %XX.
func (s Split) MarshalJSON() ([]byte, error) {
	stored := storedSplit{Format: splitFormat, URL: urls.Printable(s.URL), Shards: len(s.Bounds) + 1, Bounds: []string{}}
	for _, bound := range s.Bounds {
		stored.Bounds = append(stored.Bounds, urls.PercentEncode(bound))
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(stored)
	return text.Bytes(), err
}

// UnmarshalJSON reads such a file. It refuses one that has lost a bound, or whose ranges
// would overlap, with an error that matches fs.ErrInvalid.
func (s *Split) UnmarshalJSON(data []byte) error {
	var stored storedSplit
	switch err := json.Unmarshal(data, &stored); {
	case stored.Format > splitFormat:
		return errs.Invalid("it has format %d, which needs a newer verso", stored.Format)
	case err != nil:
		return errs.Invalid("it is damaged (%w)", err)
	case stored.Format != splitFormat || stored.URL == "":
		return errs.Invalid("it lacks the format or the URL")
	case stored.Shards != len(stored.Bounds)+1:
		return errs.Invalid("its bounds do not make %d shards", stored.Shards)
	}
	read := Split{URL: stored.URL}
	before := ""
	for i, text := range stored.Bounds {
		bound, err := url.PathUnescape(text)
		if err != nil {
			return errs.Invalid("bound %d is damaged (%w)", i+1, err)
		}
		if bound <= before {
			return errs.Invalid("bound %d, %q, is empty or does not sort after the one before", i+1, bound)
		}
		read.Bounds = append(read.Bounds, bound)
		before = bound
	}
	*s = read
	return nil
}
