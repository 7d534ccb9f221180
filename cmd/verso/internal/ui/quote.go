package ui

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/urls"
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

// OneLine makes a message safe for a terminal.
func OneLine(message string) string { return urls.Escape(message, `\x%02x`, "") }

// SafeURL returns a URL for the same path that is valid UTF-8 and has no control
// characters. It takes what a path's String gives.
func SafeURL(url string) string { return urls.Printable(url) }

var needsQuotes = regexp.MustCompile(`[^\w+./:,@%-]`)

// ShellJoin quotes words for a POSIX shell.
func ShellJoin(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case !IsPlain(word):
			quoted[i] = "$'" + urls.Escape(word, `\%03o`, `\'`) + "'"
		case word == "" || needsQuotes.MatchString(word):
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = word
		}
	}
	return strings.Join(quoted, " ")
}
