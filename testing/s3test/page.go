package s3test

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/google/btree"
	"github.com/johannesboyne/gofakes3"
)

// A page is one reply of a listing.
type page struct {
	prefix, delimiter string
	asked, limit      int
	urlEncoded        bool
	quirks            *Quirks

	entries   []*version
	prefixes  []string
	truncated bool
	lastKey   string   // the last key or common prefix
	last      *version // nil if the page ends on a common prefix
}

// newPage reads the arguments that all listings share.
func (c *call) newPage(maxParam string) (*page, error) {
	p := &page{prefix: c.query.Get("prefix"), delimiter: c.query.Get("delimiter"), asked: 1000, quirks: &c.quirks}
	if s := c.query.Get(maxParam); s != "" {
		var err error
		if p.asked, err = strconv.Atoi(s); err != nil || p.asked < 0 {
			return nil, refuse(gofakes3.ErrInvalidArgument, maxParam+" must be an integer between 0 and 2147483647")
		}
	}
	p.limit = min(p.asked, 1000, cmp.Or(max(c.limits.PageSize, 0), 1000))
	encoding := c.query.Get("encoding-type")
	if c.quirks.NoURLEncoding {
		encoding = ""
	}
	if p.urlEncoded = encoding == "url"; !p.urlEncoded && encoding != "" {
		return nil, refuse(gofakes3.ErrInvalidArgument, "Invalid Encoding Method specified in Request")
	}
	return p, nil
}

// fill takes entries from a position on. It seeks past each common prefix, so its cost does not
// depend on how much lies beneath one.
func (p *page) fill(tree *btree.BTreeG[item], from item) {
	marker := from.key
	if from.key < p.prefix {
		from = startOf(p.prefix)
	}
	for seek := p.limit > 0; seek; {
		seek = false
		tree.AscendGreaterOrEqual(from, func(it item) bool {
			rest, ok := strings.CutPrefix(it.key, p.prefix)
			if !ok {
				return false
			}
			common := ""
			if i := strings.Index(rest, p.delimiter); p.delimiter != "" && i >= 0 {
				common = it.key[:len(p.prefix)+i+len(p.delimiter)]
				from, seek = startOf(common+"\xff"), true // no UTF-8 key holds that byte
				if common <= marker {
					return false
				}
			}
			switch {
			case p.len() == p.limit:
				p.truncated, seek = true, false
				return false
			case common != "":
				p.prefixes, p.lastKey, p.last = append(p.prefixes, common), common, nil
				return false
			}
			p.entries, p.lastKey, p.last = append(p.entries, it.v), it.key, it.v
			return true
		})
	}
	p.truncated = p.truncated || p.quirks.TruncateFullPage && p.limit > 0 && p.len() == p.limit
}

func (p *page) len() int { return len(p.entries) + len(p.prefixes) }

// begin writes what all listings start with.
func (p *page) begin(root, maxElement string) *xmlWriter {
	w := newXML(root)
	w.urlEncoded, w.lossy = p.urlEncoded, p.quirks.NoURLEncoding
	w.key("Prefix", p.prefix)
	if p.delimiter != "" {
		w.key("Delimiter", p.delimiter)
	}
	if p.urlEncoded {
		w.text("EncodingType", "url")
	}
	w.int(maxElement, int64(p.asked))
	w.bool("IsTruncated", p.truncated)
	return w
}

func (c *call) endPage(p *page, w *xmlWriter, root string) error {
	for _, prefix := range p.prefixes {
		w.open("CommonPrefixes")
		w.key("Prefix", prefix)
		w.close("CommonPrefixes")
	}
	w.close(root)
	c.body, c.listed = w.buf, p.len()
	return nil
}
