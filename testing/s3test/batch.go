package s3test

import (
	"encoding/xml"
	"strings"

	"github.com/johannesboyne/gofakes3"
)

const maxBatch = 1000

// parseBatch reads the body of a DeleteObjects.
func parseBatch(body string) (batch []ObjectID, quiet bool, err error) {
	batch, quiet, ok := scanBatch(body)
	if !ok {
		batch, quiet, ok = decodeBatch(body)
	}
	if !ok || len(batch) == 0 || len(batch) > maxBatch {
		return batch, false, gofakes3.ErrMalformedXML
	}
	for _, e := range batch {
		if e.Key == "" {
			return batch, false, gofakes3.ErrMalformedXML
		}
	}
	return batch, quiet, nil
}

func decodeBatch(body string) (batch []ObjectID, quiet, ok bool) {
	var in struct {
		XMLName xml.Name `xml:"Delete"`
		Quiet   bool
		Object  []struct{ Key, VersionId, ETag string }
	}
	if xml.NewDecoder(strings.NewReader(body)).Decode(&in) != nil {
		return nil, false, false
	}
	for _, o := range in.Object {
		batch = append(batch, ObjectID{o.Key, o.VersionId, o.ETag})
	}
	return batch, in.Quiet, true
}

// scanBatch is a short cut for what SDKs send: no spaces between elements, and keys in plain ASCII.
// It gives up on anything else.
func scanBatch(body string) (batch []ObjectID, quiet, ok bool) {
	s := scanner(strings.TrimPrefix(body, xml.Header))
	if !s.skip(`<Delete xmlns="`+xmlns+`">`) && !s.skip("<Delete>") {
		return nil, false, false
	}
	batch = make([]ObjectID, 0, min(maxBatch, len(body)/32))
	for !s.skip("</Delete>") {
		switch {
		case s.skip("<Object>"):
			var e ObjectID
			for !s.skip("</Object>") {
				if !s.element("<Key>", "</Key>", &e.Key) && !s.element("<VersionId>", "</VersionId>", &e.VersionID) {
					return nil, false, false
				}
			}
			batch = append(batch, e)
		case s.skip("<Quiet>true</Quiet>"):
			quiet = true
		case s.skip("<Quiet>false</Quiet>"):
			quiet = false
		default:
			return nil, false, false
		}
	}
	return batch, quiet, true
}

type scanner string

func (s *scanner) skip(prefix string) bool {
	rest, ok := strings.CutPrefix(string(*s), prefix)
	*s = scanner(rest)
	return ok
}

func (s *scanner) element(start, end string, text *string) bool {
	rest, ok := strings.CutPrefix(string(*s), start)
	if !ok {
		return false
	}
	i := 0
	for i < len(rest) && rest[i]-' ' < 0x7f-' ' && rest[i] != '<' && rest[i] != '>' && rest[i] != '&' {
		i++
	}
	if !strings.HasPrefix(rest[i:], end) {
		return false
	}
	*text, *s = rest[:i], scanner(rest[i+len(end):])
	return true
}
