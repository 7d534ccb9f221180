package urls

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
)

const percent = "%%%02X"

// Escape writes each byte that is not part of a graphic character, or that is
// one of also, in the given format.
func Escape(text, format, also string) string {
	var b strings.Builder
	for len(text) > 0 {
		_, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		text = text[size:]
		if errs.Quote(char) == char && !strings.Contains(also, char) {
			b.WriteString(char)
			continue
		}
		for _, c := range []byte(char) {
			fmt.Fprintf(&b, format, c)
		}
	}
	return b.String()
}

// PercentEncode writes "%", and what cannot be printed, as %XX.
func PercentEncode(text string) string { return Escape(text, percent, "%") }

// Printable returns a URL for the same path that is valid UTF-8 and has no control
// characters. It takes what a path's String gives.
func Printable(url string) string {
	if errs.Quote(url) == url {
		return url
	}
	base, query, _ := strings.Cut(url, "?")
	if slices.Contains(strings.Split(query, "&"), "escaped=true") {
		return Escape(url, percent, "")
	}
	return PercentEncode(base) + "?" + strings.TrimPrefix(Escape(query, percent, "")+"&escaped=true", "&")
}
