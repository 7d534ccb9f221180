package gcstest

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	raw "google.golang.org/api/storage/v1"
)

const maxPage = 1000

// list orders by name, then by ascending generation. A page token is the
// position of the next entry, so it outlives that entry.
func (s *Server) list(c call, b *bucket) (reply, *refusal) {
	if refused := s.need("storage.objects.list"); refused != nil {
		return reply{}, refused
	}
	prefix, delimiter := c.query.Get("prefix"), c.query.Get("delimiter")
	start, end := c.query.Get("startOffset"), c.query.Get("endOffset")
	if !utf8.ValidString(prefix) || !utf8.ValidString(start) || !utf8.ValidString(end) {
		return reply{}, invalid("Invalid Unicode in the request")
	}
	limit := s.pageSize
	if n, err := strconv.Atoi(c.query.Get("maxResults")); err == nil && n > 0 {
		limit = min(limit, n)
	}
	i, _ := b.seek(max(prefix, start), 0)
	if token := c.query.Get("pageToken"); token != "" {
		hexName, number, _ := strings.Cut(token, "-")
		name, nameErr := hex.DecodeString(hexName)
		generation, err := strconv.ParseInt(number, 10, 64)
		if nameErr != nil || err != nil {
			return reply{}, invalid("Invalid page token")
		}
		i, _ = b.seek(string(name), generation)
	}
	versions := c.query.Get("versions") == "true"
	page := &raw.Objects{}
	var folder string
	for _, o := range b.objects[i:] {
		rest, ok := strings.CutPrefix(o.Name, prefix)
		if !ok || end != "" && o.Name >= end {
			break
		}
		if !versions && !o.Live() || folder != "" && strings.HasPrefix(o.Name, folder) {
			continue
		}
		if len(page.Items)+len(page.Prefixes) == limit {
			page.NextPageToken = hex.EncodeToString([]byte(o.Name)) + "-" + strconv.FormatInt(o.Generation, 10)
			break
		}
		if name, _, deeper := strings.Cut(rest, delimiter); deeper && delimiter != "" {
			folder = prefix + name + delimiter
			page.Prefixes = append(page.Prefixes, folder)
		} else {
			page.Items = append(page.Items, selected(b.resource(o), c.query.Get("fields")))
		}
	}
	return jsonReply(page), nil
}

// selected drops what a listing's field selection leaves out, of the fields that listings are used for.
func selected(o *raw.Object, fields string) *raw.Object {
	if fields == "" {
		return o
	}
	var r raw.Object
	for field := range strings.FieldsFuncSeq(fields, func(r rune) bool { return strings.ContainsRune(",()", r) }) {
		switch field {
		case "name":
			r.Name = o.Name
		case "generation":
			r.Generation = o.Generation
		case "size":
			r.Size = o.Size
		case "timeCreated":
			r.TimeCreated = o.TimeCreated
		case "timeDeleted":
			r.TimeDeleted = o.TimeDeleted
		case "md5Hash":
			r.Md5Hash = o.Md5Hash
		case "storageClass":
			r.StorageClass = o.StorageClass
		}
	}
	return &r
}
