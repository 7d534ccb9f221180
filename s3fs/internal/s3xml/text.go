package s3xml

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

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
		digits = hex
		base = 16
	}
	n, err := strconv.ParseUint(string(digits), base, 21)
	return rune(n), numeric && err == nil && utf8.ValidRune(rune(n))
}

func nameLength(tag []byte) int {
	for i, c := range tag {
		letter := (c|0x20 >= 'a' && c|0x20 <= 'z') || c == '_'
		if !letter && (i == 0 || ((c < '0' || c > ':') && c != '-' && c != '.')) {
			return i
		}
	}
	return len(tag)
}

func localName(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

func validAttributes(rest []byte) bool {
	for rest = trimSpace(rest); len(rest) > 0; {
		name, value, _ := bytes.Cut(rest, []byte("="))
		name = trimSpace(name)
		value = trimSpace(value)
		if len(name) == 0 || nameLength(name) != len(name) || len(value) == 0 || (value[0] != '"' && value[0] != '\'') {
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

func trimSpace(b []byte) []byte { return bytes.Trim(b, " \t\r\n") }

func isSpace(b []byte) bool { return len(trimSpace(b)) == 0 }

// Carries reports whether text is UTF-8 without the characters that XML 1.0 lacks.
func Carries[T string | []byte](text T) bool {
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

// AppendElement appends <name>text</name>. XML must be able to carry text.
func AppendElement(b []byte, name, text string) []byte {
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

func closes(b, name []byte) bool {
	n := len(name) + 2
	return len(b) > n && b[1] == '/' && b[0] == '<' && b[n] == '>' && bytes.Equal(b[2:n], name)
}

// plainLength counts the leading bytes that are printable ASCII and no markup.
func plainLength(b []byte) int {
	for i, c := range b {
		if c-' ' > '~'-' ' || c == '<' || c == '&' {
			return i
		}
	}
	return len(b)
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

// Bool reads true or false.
func Bool(text []byte) (bool, error) { return strconv.ParseBool(string(bytes.TrimSpace(text))) }
