package s3test

import (
	"encoding/xml"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	xmlns    = "http://s3.amazonaws.com/doc/2006-03-01/"
	ownerXML = "<Owner><ID>s3test</ID></Owner>"
)

// replyBuffers spares the collector, which has to walk every stored version each time it runs.
var replyBuffers sync.Pool

func recycle(buf []byte) {
	if cap(buf) >= 4096 {
		replyBuffers.Put(&buf)
	}
}

// An xmlWriter builds the replies that can hold a thousand entries; encoding/xml would cost many
// times what the store does.
type xmlWriter struct {
	buf        []byte
	urlEncoded bool
	lossy      bool // keys lose the characters that XML 1.0 lacks

	stampSec int64
	stamp    []byte
}

func newXML(root string) *xmlWriter {
	w := &xmlWriter{}
	if buf, ok := replyBuffers.Get().(*[]byte); ok {
		w.buf = (*buf)[:0]
	}
	w.raw(xml.Header + "<" + root + ` xmlns="` + xmlns + `">`)
	return w
}

func (w *xmlWriter) raw(s string)      { w.buf = append(w.buf, s...) }
func (w *xmlWriter) open(name string)  { w.buf = append(append(append(w.buf, '<'), name...), '>') }
func (w *xmlWriter) close(name string) { w.buf = append(append(append(w.buf, '<', '/'), name...), '>') }

// text escapes as AWS does: a control character becomes a reference that XML 1.0 parsers reject.
func (w *xmlWriter) text(name, s string) {
	w.open(name)
	start := 0
	for i := range len(s) {
		if b := s[i]; b < ' ' || b == '<' || b == '>' || b == '&' {
			w.buf = append(append(w.buf, s[start:i]...), '&', '#')
			w.buf = append(strconv.AppendInt(w.buf, int64(b), 10), ';')
			start = i + 1
		}
	}
	w.raw(s[start:])
	w.close(name)
}

// key writes a key or a part of one, which encoding-type=url applies to.
func (w *xmlWriter) key(name, s string) {
	if w.lossy {
		s = strings.Map(func(r rune) rune {
			if r < ' ' && r != '\t' && r != '\n' && r != '\r' {
				return utf8.RuneError
			}
			return r
		}, s)
	}
	if !w.urlEncoded {
		w.text(name, s)
		return
	}
	w.open(name)
	buf := w.buf
	for i := range len(s) {
		switch b := s[i]; {
		case '-' <= b && b <= '9', 'a' <= b && b <= 'z', 'A' <= b && b <= 'Z', b == '_', b == '*':
			buf = append(buf, b)
		case b == ' ':
			buf = append(buf, '+')
		default:
			buf = append(buf, '%', "0123456789ABCDEF"[b>>4], "0123456789ABCDEF"[b&15])
		}
	}
	w.buf = buf
	w.close(name)
}

func (w *xmlWriter) int(name string, n int64) {
	w.open(name)
	w.buf = strconv.AppendInt(w.buf, n, 10)
	w.close(name)
}

func (w *xmlWriter) bool(name string, b bool) {
	w.open(name)
	w.buf = strconv.AppendBool(w.buf, b)
	w.close(name)
}

// time writes whole seconds, which is all that AWS shows.
func (w *xmlWriter) time(name string, t time.Time) {
	if sec := t.Unix(); sec != w.stampSec || w.stamp == nil {
		w.stamp = t.UTC().AppendFormat(w.stamp[:0], time.RFC3339)
		w.stampSec, w.stamp = sec, append(w.stamp[:len(w.stamp)-1], ".000Z"...)
	}
	w.open(name)
	w.buf = append(w.buf, w.stamp...)
	w.close(name)
}

func (w *xmlWriter) object(o *object) {
	w.raw("<ETag>&quot;")
	w.raw(o.etag)
	w.raw("&quot;</ETag>")
	w.int("Size", o.size)
	w.text("StorageClass", o.class)
}
