package ui

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// IsPlain reports whether text is UTF-8 with nothing that a terminal would act on.
func IsPlain(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) })
}

// Printable quotes a name that would disturb a terminal, or pass for a quoted one.
func Printable(name string) string {
	looksQuoted := name == "" || name[0] == '"'
	if IsPlain(name) && !looksQuoted && strings.TrimSpace(name) == name {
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
		char := text[:size]
		text = text[size:]
		if IsPlain(char) && !strings.Contains(also, char) {
			b.WriteString(char)
			continue
		}
		for _, c := range []byte(char) {
			fmt.Fprintf(&b, format, c)
		}
	}
	return b.String()
}

// OneLine makes a message safe for a terminal.
func OneLine(message string) string { return escape(message, `\x%02x`, "") }

const percent = "%%%02X"

// PercentEncode writes "%", and what cannot be printed, as %XX.
func PercentEncode(text string) string { return escape(text, percent, "%") }

// SafeURL returns a URL for the same path that is valid UTF-8 and has no control
// characters. It takes what a path's String gives.
func SafeURL(url string) string {
	if IsPlain(url) {
		return url
	}
	base, query, _ := strings.Cut(url, "?")
	if slices.Contains(strings.Split(query, "&"), "escaped=true") {
		return escape(url, percent, "")
	}
	return PercentEncode(base) + "?" + strings.TrimPrefix(escape(query, percent, "")+"&escaped=true", "&")
}

var needsQuotes = regexp.MustCompile(`[^\w+./:,@%-]`)

// ShellJoin quotes words for a POSIX shell.
func ShellJoin(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case !IsPlain(word):
			quoted[i] = "$'" + escape(word, `\%03o`, `\'`) + "'"
		case word == "" || needsQuotes.MatchString(word):
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = word
		}
	}
	return strings.Join(quoted, " ")
}
