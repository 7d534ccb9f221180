package s3fs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/aws/smithy-go"
)

// Limits far above any real reply, so that a broken server cannot exhaust memory.
const (
	maxXMLText  = 1 << 20
	maxXMLDepth = 32
	maxXMLBytes = 256 << 20
)

// scanner reads the XML that S3 sends: elements that hold either text or other
// elements. It allocates nothing per element, and refuses whatever is not one
// whole document. Unlike encoding/xml it takes references to control characters,
// which S3 sends, and leaves a carriage return as it is, since it may be in a key.
type scanner struct {
	r     *bufio.Reader
	names []byte // of the open elements, end to end
	ends  []int  // where each of them ends in names
	text  []byte // since the last tag
	long  []byte // a token that did not come in one piece
	leaf  bool   // the innermost open element has no child so far
	done  bool   // the root has ended
}

// visitor is called at the end of each element, so children come before their
// parent and the root, at depth 0, comes last. Names lack their namespace
// prefix. The slices are valid only during the call.
type visitor func(depth int, parent, name, text []byte) error

// scanReply is scanXML for a reply with one of the given roots. S3 may send an
// error in its place, under status 200.
func scanReply(r io.Reader, roots []string, visit visitor) error {
	var api smithy.GenericAPIError
	return scanXML(r, func(depth int, parent, name, text []byte) error {
		switch {
		case depth == 1 && string(parent) == "Error" && string(name) == "Code":
			api.Code = string(text)
		case depth == 1 && string(parent) == "Error" && string(name) == "Message":
			api.Message = string(text)
		case depth > 0:
			return visit(depth, parent, name, text)
		case api.Code != "":
			return &api
		case !slices.Contains(roots, string(name)):
			return fmt.Errorf("it is a <%s>, not a <%s>", name, roots[0])
		}
		return nil
	})
}

func scanXML(r io.Reader, visit visitor) error {
	s := scanner{r: bufio.NewReaderSize(io.LimitReader(r, maxXMLBytes), 16<<10)}
	if mark, _ := s.r.Peek(3); string(mark) == "\xef\xbb\xbf" {
		_, _ = s.r.Discard(3) // they are in the buffer
	}
	for {
		text, err := s.until('<', nil)
		if err == io.EOF && s.done && isSpace(text) && isSpace(s.text) {
			return nil
		}
		if err == nil {
			err = s.addText(text, true)
		}
		if err == nil {
			err = s.markup(visit)
		}
		if err == io.EOF {
			return errors.New("the XML ends early")
		}
		if err != nil {
			return err
		}
	}
}

// until returns head and what comes before the next delim, and skips the delim.
func (s *scanner) until(delim byte, head []byte) ([]byte, error) {
	if len(head) > 0 {
		s.long = append(append(s.long[:0], head...), delim)
		head = s.long
	}
	for {
		piece, err := s.r.ReadSlice(delim)
		if len(head) > 0 || err == bufio.ErrBufferFull { //nolint:errorlint // never wrapped, and this is the hot path
			s.long = append(s.long[:len(head)], piece...)
			head, piece = s.long, s.long
		}
		switch {
		case len(piece) > maxXMLText:
			return nil, errors.New("the XML has an overlong text")
		case err == nil:
			return piece[:len(piece)-1], nil
		case err != bufio.ErrBufferFull: //nolint:errorlint // as above
			return piece, err
		}
	}
}

// markup reads what follows a '<'.
func (s *scanner) markup(visit visitor) error {
	tag, err := s.until('>', nil)
	for err == nil && unfinished(tag) {
		tag, err = s.until('>', tag)
	}
	switch {
	case err != nil:
		return err
	case len(tag) == 0:
		return errors.New("the XML has an empty tag")
	case tag[0] == '/':
		if n := len(s.ends); n == 0 || !bytes.Equal(trimSpace(tag[1:]), s.name(n-1)) {
			return fmt.Errorf("the XML has a stray <%.40s>", tag)
		}
		return s.end(visit)
	case tag[0] == '?' || bytes.HasPrefix(tag, []byte("!--")):
		return nil
	case bytes.HasPrefix(tag, []byte("![CDATA[")):
		return s.addText(tag[len("![CDATA["):len(tag)-2], false)
	}
	tag, empty := bytes.CutSuffix(tag, []byte("/"))
	n := nameLength(tag)
	if n == 0 || !validAttributes(tag[n:]) || s.done || len(s.ends) == maxXMLDepth || !isSpace(s.text) {
		return fmt.Errorf("the XML has a bad or misplaced <%.40s>", tag)
	}
	s.names = append(s.names, tag[:n]...)
	s.ends = append(s.ends, len(s.names))
	s.text, s.leaf = s.text[:0], true
	if empty {
		return s.end(visit)
	}
	return nil
}

// unfinished reports whether the '>' after tag stands inside it.
func unfinished(tag []byte) bool {
	switch {
	case len(tag) == 0 || tag[0] == '/':
		return false
	case tag[0] == '?':
		return len(tag) < 2 || tag[len(tag)-1] != '?'
	case tag[0] == '!' && bytes.HasPrefix(tag, []byte("!--")):
		return !bytes.HasSuffix(tag[3:], []byte("--"))
	case tag[0] == '!' && bytes.HasPrefix(tag, []byte("![CDATA[")):
		return !bytes.HasSuffix(tag, []byte("]]"))
	}
	var quote byte
	for _, c := range tag {
		if c == quote {
			quote = 0
		} else if quote == 0 && (c == '"' || c == '\'') {
			quote = c
		}
	}
	return quote != 0
}

func (s *scanner) name(depth int) []byte {
	if depth == 0 {
		return s.names[:s.ends[0]]
	}
	return s.names[s.ends[depth-1]:s.ends[depth]]
}

func (s *scanner) end(visit visitor) error {
	depth := len(s.ends) - 1
	name := s.name(depth)
	if !s.leaf {
		if !isSpace(s.text) {
			return fmt.Errorf("the XML has text between the elements of <%.40s>", name)
		}
		s.text = s.text[:0]
	}
	var parent []byte
	if depth > 0 {
		parent = s.name(depth - 1)
	}
	err := visit(depth, localName(parent), localName(name), s.text)
	s.names, s.ends = s.names[:len(s.names)-len(name)], s.ends[:depth]
	s.text, s.leaf, s.done = s.text[:0], false, depth == 0
	return err
}

func (s *scanner) addText(text []byte, references bool) error {
	if !xmlCarries(text) || len(s.text) > maxXMLText {
		return errors.New("the XML has bytes that are not text")
	}
	for references {
		i := bytes.IndexByte(text, '&')
		if i < 0 {
			break
		}
		name, rest, closed := bytes.Cut(text[i+1:], []byte(";"))
		r, known := reference(name)
		if !closed || !known {
			return fmt.Errorf("the XML has the bad reference &%.20s", name)
		}
		s.text, text = utf8.AppendRune(append(s.text, text[:i]...), r), rest
	}
	s.text = append(s.text, text...)
	return nil
}

func reference(name []byte) (rune, bool) {
	switch string(name) {
	case "quot":
		return '"', true
	case "amp":
		return '&', true
	case "lt":
		return '<', true
	case "gt":
		return '>', true
	case "apos":
		return '\'', true
	}
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hex, ok := bytes.CutPrefix(digits, []byte("x")); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(string(digits), base, 21)
	return rune(n), numeric && err == nil && utf8.ValidRune(rune(n))
}

func nameLength(tag []byte) int {
	for i, c := range tag {
		letter := c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_'
		if !letter && (i == 0 || (c < '0' || c > ':') && c != '-' && c != '.') {
			return i
		}
	}
	return len(tag)
}

func localName(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

func validAttributes(rest []byte) bool {
	for rest = trimSpace(rest); len(rest) > 0; {
		name, value, _ := bytes.Cut(rest, []byte("="))
		name, value = trimSpace(name), trimSpace(value)
		if len(name) == 0 || nameLength(name) != len(name) || len(value) == 0 || value[0] != '"' && value[0] != '\'' {
			return false
		}
		inside, after, closed := bytes.Cut(value[1:], value[:1])
		if !closed || bytes.IndexByte(inside, '<') >= 0 {
			return false
		}
		rest = after
	}
	return true
}

func trimSpace(b []byte) []byte {
	if len(b) == 0 || b[0] > ' ' && b[len(b)-1] > ' ' {
		return b
	}
	return bytes.Trim(b, " \t\r\n")
}

func isSpace(b []byte) bool { return len(trimSpace(b)) == 0 }

// xmlCarries reports whether text is UTF-8 without the characters that XML 1.0 lacks.
func xmlCarries[T string | []byte](text T) bool {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))]))
			if size == 1 || r == 0xFFFE || r == 0xFFFF {
				return false
			}
			i += size - 1
		case c < ' ' && c != '\t' && c != '\n' && c != '\r':
			return false
		}
	}
	return true
}

// appendElement appends <name>text</name>. XML must be able to carry text.
func appendElement(b []byte, name, text string) []byte {
	b = append(append(append(b, '<'), name...), '>')
	for i := range len(text) {
		switch c := text[i]; c {
		case '&', '<', '>', '\t', '\n', '\r':
			b = append(strconv.AppendInt(append(b, "&#"...), int64(c), 10), ';')
		default:
			b = append(b, c)
		}
	}
	return append(append(append(b, "</"...), name...), '>')
}
