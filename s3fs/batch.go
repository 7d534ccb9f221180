package s3fs

import (
	"cmp"
	"errors"
	"io"
	"net/http"

	"github.com/aws/smithy-go"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/s3fs/internal/s3xml"
	"github.com/versofs/versofs/vfs/driver"
)

// batch writes the body of a DeleteObjects request, and matches the reply to
// its entries. An entry stays unconfirmed until the reply clearly names it.
type batch struct {
	deletion
	backend *backend
	results []driver.DeleteResult

	next  int              // the entry that a reply in the request's order names next
	index map[entryID]int  // made when the reply is in another order
	byKey map[string]error // refusals that name a key but no version

	// The element being read.
	key, version, markerVersion, code, message []byte
	marker                                     bool

	// Entries are mostly refused for the same reason, and share its error.
	lastRefusal refusal
	lastErr     error
}

type entryID struct{ key, version string }

// encode returns nil if no entry can go in a batch.
func (t *batch) encode() []byte {
	const head = `<Delete xmlns="http://s3.amazonaws.com/doc/2006-03-01/">`
	size := len(head) + len("</Delete>")
	for i := range t.entries {
		size += len("<Object><Key></Key><VersionId></VersionId></Object>") + len(t.entries[i].Key) + len(t.id(&t.entries[i]))
	}
	body := append(make([]byte, 0, size), head...)
	for i := range t.entries {
		e := &t.entries[i]
		if !s3xml.Carries(e.Key) || !s3xml.Carries(t.id(e)) {
			t.results[i].Err = errs.New(errors.ErrUnsupported, "the key cannot be written in a batch delete's XML")
			continue
		}
		t.results[i].Unconfirmed = true
		body = s3xml.AppendElement(append(body, "<Object>"...), "Key", e.Key)
		if t.byID {
			body = s3xml.AppendElement(body, "VersionId", t.id(e))
		}
		if t.ifUnchanged && e.ETag != "" {
			body = s3xml.AppendElement(body, "ETag", e.ETag)
		}
		body = append(body, "</Object>"...)
	}
	if len(body) == len(head) {
		return nil
	}
	return append(body, "</Delete>"...)
}

func (t *batch) parse(_ http.Header, body io.Reader) error {
	err := s3xml.Reply(body, []string{"DeleteResult", "DeleteObjectsResult", "DeleteObjectsOutput"}, t.visit)
	if len(t.byKey) > 0 {
		for i := range t.entries {
			if err := t.byKey[t.entries[i].Key]; err != nil && t.results[i].Unconfirmed {
				t.results[i] = t.refused(&t.entries[i], err)
			}
		}
	}
	return err
}

func (t *batch) visit(depth int, _, name, text []byte) (err error) {
	if depth == 1 {
		switch string(name) {
		case "Deleted":
			t.deleted()
		case "Error":
			t.failed()
		}
		t.key = t.key[:0]
		t.version = t.version[:0]
		t.markerVersion = t.markerVersion[:0]
		t.code = t.code[:0]
		t.message = t.message[:0]
		t.marker = false
		return nil
	}
	switch string(name) {
	case "Key":
		t.key = append(t.key, text...)
	case "VersionId":
		t.version = append(t.version, text...)
	case "DeleteMarkerVersionId":
		t.markerVersion = append(t.markerVersion, text...)
	case "DeleteMarker":
		t.marker, err = s3xml.Bool(text)
	case "Code":
		t.code = append(t.code, text...)
	case "Message":
		t.message = append(t.message, text...)
	}
	return err
}

func (t *batch) deleted() {
	id := t.version
	switch {
	case len(id) > 0:
	case t.marker:
		id = t.markerVersion // how SeaweedFS names a marker that it removed
	default:
		id = []byte(driver.NullVersion) // SeaweedFS leaves this ID out
	}
	i, ok := t.find(id)
	if !ok || t.results[i].Err != nil {
		return
	}
	e := &t.entries[i]
	t.results[i] = t.accepted(e, len(t.markerVersion) == 0 || string(t.markerVersion) == string(id), t.marker)
}

func (t *batch) failed() {
	if t.lastErr == nil || t.lastRefusal.code != string(t.code) || t.lastRefusal.message != string(t.message) {
		r := refusal{code: cmp.Or(string(t.code), "UnknownError"), message: string(t.message)}
		t.lastRefusal = r
		t.lastErr = t.backend.meaning(r, &smithy.GenericAPIError{Code: r.code, Message: r.message}, t.action())
	}
	if t.byID && len(t.version) == 0 {
		if t.byKey == nil {
			t.byKey = map[string]error{}
		}
		t.byKey[string(t.key)] = t.lastErr
	} else if i, ok := t.find(t.version); ok {
		t.results[i] = t.refused(&t.entries[i], t.lastErr)
	}
}

// find returns the entry with the element's key and this version.
func (t *batch) find(version []byte) (int, bool) {
	if !t.byID {
		version = nil
	}
	i := t.next
	if i == len(t.entries) || t.entries[i].Key != string(t.key) || t.id(&t.entries[i]) != string(version) {
		if t.index == nil {
			t.index = make(map[entryID]int, len(t.entries))
			for i := range t.entries {
				t.index[entryID{t.entries[i].Key, t.id(&t.entries[i])}] = i
			}
		}
		var ok bool
		i, ok = t.index[entryID{string(t.key), string(version)}]
		if !ok {
			return 0, false
		}
	}
	t.next = i + 1
	return i, true
}
