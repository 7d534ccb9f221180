package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"

	"github.com/versofs/versofs/vfs"
)

func isPlain(text string) bool { return errs.Quote(text) == text }

// printable quotes a name that would disturb a terminal, or pass for a quoted one.
func printable(name string) string {
	if isPlain(name) && name != "" && name[0] != '"' && strings.TrimSpace(name) == name {
		return name
	}
	return strconv.QuoteToGraphic(name)
}

// escape writes each byte that is not part of a graphic character, or that is
// one of also, in the given format.
func escape(text, format, also string) string {
	var b strings.Builder
	for len(text) > 0 {
		_, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; isPlain(char) && !strings.Contains(also, char) {
			b.WriteString(char)
		} else {
			for _, c := range []byte(char) {
				fmt.Fprintf(&b, format, c)
			}
		}
		text = text[size:]
	}
	return b.String()
}

// oneLine makes a message safe for a terminal.
func oneLine(message string) string { return escape(message, `\x%02x`, "") }

// safeURL returns a URL for the same path that is valid UTF-8 and has no control
// characters. It takes what a path's String gives.
func safeURL(url string) string {
	if isPlain(url) {
		return url
	}
	base, query, _ := strings.Cut(url, "?")
	if slices.Contains(strings.Split(query, "&"), "escaped=true") {
		return escape(url, "%%%02X", "")
	}
	return escape(base, "%%%02X", "%") + "?" + strings.TrimPrefix(escape(query, "%%%02X", "")+"&escaped=true", "&")
}

// shellJoin quotes words for a POSIX shell.
func shellJoin(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case !isPlain(word):
			quoted[i] = "$'" + escape(word, `\%03o`, `\'`) + "'"
		case word == "" || needsQuotes.MatchString(word):
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = word
		}
	}
	return strings.Join(quoted, " ")
}

var needsQuotes = regexp.MustCompile(`[^\w+./:,@%-]`)

// number groups the digits of a count.
func number[T int | int64](n T) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// counted writes "1 file" or "2 files".
func counted[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok {
		noun = stem + "ie"
	}
	return number(n) + " " + noun + "s"
}

func size(bytes int64) string {
	if bytes < 1024 {
		return strconv.FormatInt(bytes, 10) + " B"
	}
	n, units := float64(bytes)/1024, "KMGTPE"
	for n >= 1023.95 {
		n, units = n/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", n, units[0])
}

const unknownSize = "unknown"

// sizeOf is a tally's size, as far as it is known.
func sizeOf(t vfs.Tally) string {
	switch {
	case t.Unsized == 0:
		return size(t.Bytes)
	case t.Bytes == 0:
		return "size " + unknownSize
	}
	return "at least " + size(t.Bytes)
}

// sizeCell is sizeOf for a column.
func sizeCell(t vfs.Tally) string {
	switch {
	case t.Unsized == 0:
		return size(t.Bytes)
	case t.Bytes == 0:
		return unknownSize
	}
	return ">" + size(t.Bytes)
}

// stamp writes a time that --at accepts.
func (a *app) stamp(t time.Time) string { return t.In(a.zone).Format(time.RFC3339) }

func (a *app) stampMinute(t time.Time) string { return t.In(a.zone).Format("2006-01-02 15:04") }
