// Package s3xml reads and writes the XML of listings and batch deletes, which
// encoding/xml does too slowly, and not for every key.
package s3xml

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/aws/smithy-go"
)

// Limits far above any real reply, so that a broken server cannot exhaust memory.
const (
	maxText  = 1 << 20
	maxDepth = 32
	maxBytes = 256 << 20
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

// Visitor is called at the end of each element, so children come before their
// parent and the root, at depth 0, comes last. Names lack their namespace
// prefix. The slices are valid only during the call.
type Visitor func(depth int, parent, name, text []byte) error

// Reply is scan for a reply with one of the given roots. S3 may send an
// error in its place, under status 200.
func Reply(r io.Reader, roots []string, visit Visitor) error {
	var api smithy.GenericAPIError
	return scan(r, func(depth int, parent, name, text []byte) error {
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

func scan(r io.Reader, visit Visitor) error {
	s := scanner{r: bufio.NewReaderSize(io.LimitReader(r, maxBytes), 16<<10)}
	if mark, _ := s.r.Peek(3); string(mark) == "\xef\xbb\xbf" {
		_, _ = s.r.Discard(3) // they are in the buffer
	}
	for {
		if err := s.plainElements(visit); err != nil {
			return err
		}
		text, err := s.until('<', nil)
		if errors.Is(err, io.EOF) && s.done && isSpace(text) && isSpace(s.text) {
			return nil
		}
		if err == nil {
			err = s.addText(text, true)
		}
		if err == nil {
			err = s.markup(visit)
		}
		if errors.Is(err, io.EOF) {
			return errors.New("the XML ends early")
		}
		if err != nil {
			return err
		}
	}
}

// plainElements is a short cut through the bulk of a listing: tags without
// attributes, and text without references. It stops before anything else.
func (s *scanner) plainElements(visit Visitor) (err error) {
	if len(s.text) > 0 {
		return nil
	}
	window, _ := s.r.Peek(s.r.Buffered()) // cannot fail, nor can Discard below
	rest := window
	for err == nil && len(rest) > 2 && rest[0] == '<' && len(s.ends) > 0 && len(s.ends) < maxDepth {
		open := s.name(len(s.ends) - 1)
		if closes(rest, open) {
			rest = rest[len(open)+len("</>"):]
			err = s.end(visit)
			continue
		}
		n := 1
		for n < len(rest) && rest[n]|0x20-'a' < 26 {
			n++
		}
		if n == 1 || n == len(rest) || rest[n] != '>' {
			break
		}
		name, content := rest[1:n], rest[n+1:]
		n = plainLength(content)
		if closes(content[n:], name) {
			s.leaf = false
			rest = content[n+len(name)+len("</>"):]
			err = visit(len(s.ends), localName(open), name, content[:n])
		} else {
			s.start(name)
			rest = content
		}
	}
	_, _ = s.r.Discard(len(window) - len(rest))
	return err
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
			head = s.long
			piece = s.long
		}
		switch {
		case len(piece) > maxText:
			return nil, errors.New("the XML has an overlong text")
		case err == nil:
			return piece[:len(piece)-1], nil
		case err != bufio.ErrBufferFull: //nolint:errorlint // as above
			return piece, err
		}
	}
}

// markup reads what follows a '<'.
func (s *scanner) markup(visit Visitor) error {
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
	if n == 0 || !validAttributes(tag[n:]) || s.done || len(s.ends) == maxDepth || !isSpace(s.text) {
		return fmt.Errorf("the XML has a bad or misplaced <%.40s>", tag)
	}
	if s.start(tag[:n]); empty {
		return s.end(visit)
	}
	return nil
}

func (s *scanner) start(name []byte) {
	s.names = append(s.names, name...)
	s.ends = append(s.ends, len(s.names))
	s.text = s.text[:0]
	s.leaf = true
}

func (s *scanner) name(depth int) []byte {
	if depth == 0 {
		return s.names[:s.ends[0]]
	}
	return s.names[s.ends[depth-1]:s.ends[depth]]
}

func (s *scanner) end(visit Visitor) error {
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
	s.names = s.names[:len(s.names)-len(name)]
	s.ends = s.ends[:depth]
	s.text = s.text[:0]
	s.leaf = false
	s.done = depth == 0
	return err
}

func (s *scanner) addText(text []byte, references bool) error {
	if !Carries(text) || len(s.text) > maxText {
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
		s.text = utf8.AppendRune(append(s.text, text[:i]...), r)
		text = rest
	}
	s.text = append(s.text, text...)
	return nil
}
