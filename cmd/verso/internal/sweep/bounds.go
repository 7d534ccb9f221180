package sweep

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// maxBoundsFile has room for the most bounds, each of the greatest length.
const maxBoundsFile = 4 << 20

// EncodeBounds returns the file that --shards reads: printable UTF-8, with one bound to a line.
func EncodeBounds(s vfs.Split) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(s) // none of its types can fail
	return text.String()
}

// hashBounds tells the shards of one split from those of another.
func hashBounds(s vfs.Split) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %x", s.URL, s.Bounds))
	return fmt.Sprintf("%x", sum[:6])
}

func readBounds(name string) (s vfs.Split, _ error) {
	text, err := cli.ReadAtMost(name, maxBoundsFile)
	if err != nil {
		return s, result.Usagef("--shards takes a file that verso split has printed, and cannot read %s: %s", ui.Printable(name), cli.Reason(err))
	}
	if s, err = decodeBounds(text); err != nil {
		return s, result.Usagef("--shards cannot use %s: %v; make it with verso split", ui.Printable(name), err)
	}
	return s, nil
}

func decodeBounds(text []byte) (s vfs.Split, _ error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	switch {
	case len(text) > maxBoundsFile:
		return s, fmt.Errorf("it is larger than %s", ui.Size(maxBoundsFile))
	case len(bytes.TrimSpace(text)) == 0:
		return s, errors.New("it is empty")
	case !utf8.Valid(text):
		return s, errors.New("it is not saved as UTF-8")
	}
	err := json.Unmarshal(text, &s)
	if _, broken := cli.As[*json.SyntaxError](err); broken {
		err = fmt.Errorf("it is damaged, or is not JSON (%w)", err)
	}
	return s, err
}
