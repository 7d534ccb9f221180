package s3xml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

const listing = `<?xml version="1.0" encoding="UTF-8"?>
<s:Result xmlns:s="u"><!-- a > b -->
  <s:Version><s:Key>a&amp;<![CDATA[<b>&amp;]]>&#x1;</s:Key><Size>3</Size><s:New a='>'/></s:Version>
</s:Result>`

type element struct {
	depth      int
	name, text string
}

func scanned(r io.Reader) (all []element, err error) {
	err = scan(r, func(depth int, _, name, text []byte) error {
		all = append(all, element{depth, string(name), string(text)})
		return nil
	})
	return all, err
}

// decoded is scanned by encoding/xml, which by itself takes any number of roots
// and text between elements.
func decoded(doc []byte) (all []element, err error) {
	d := xml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(doc, []byte("\xef\xbb\xbf"))))
	var depth, roots int
	var text []byte
	var leaf bool
	for {
		token, err := d.Token()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if data, ok := token.(xml.CharData); ok {
			text = append(text, data...)
			continue
		}
		end, isEnd := token.(xml.EndElement)
		_, isStart := token.(xml.StartElement)
		if isStart || isEnd && !leaf || errors.Is(err, io.EOF) {
			if !isSpace(text) {
				return nil, errors.New("mixed content")
			}
			text = nil
		}
		switch {
		case errors.Is(err, io.EOF) && roots != 1:
			return nil, errors.New("not one root")
		case errors.Is(err, io.EOF):
			return all, nil
		case isStart:
			depth, leaf = depth+1, true
		case isEnd:
			if depth--; depth == 0 {
				roots++
			}
			all = append(all, element{depth, end.Name.Local, string(text)})
			text, leaf = nil, false
		}
	}
}

// unlikeEncodingXML matches where the two are meant to differ: carriage returns,
// references to characters that XML lacks, and what S3 never sends and the scanner
// either skips unread or refuses.
var unlikeEncodingXML = regexp.MustCompile(`\r|&#|<!($|[^\[])|<\?|\]\]>.*\]\]>|=|:|<[^>]*[^\x00-\x7f]`)

func FuzzScannerAgreesWithEncodingXML(f *testing.F) {
	for _, doc := range []string{
		listing, "<a/>", "<a><b>x &lt; y</b>\n<c /></a >", "<a><![CDATA[]>]]></a>", "<a>&#233;&#x41;é</a>", `<p:a xmlns:p="u" b = '>'/>`,
		"<a>x<b/></a>", "<a></b>", "<a/><a/>", "<a>&bad;</a>", "<a", "<?xml?><!----><a/>", "<a>" + strings.Repeat("long ", 8000) + "</a>",
	} {
		f.Add([]byte(doc))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		got, err := scanned(bytes.NewReader(doc))
		slowly, slowErr := scanned(iotest.OneByteReader(bytes.NewReader(doc)))
		require.Equal(t, err, slowErr)
		require.Equal(t, got, slowly)

		want, wantErr := decoded(doc)
		switch {
		case err == nil && wantErr == nil && !bytes.Contains(doc, []byte("\r")):
			require.Len(t, got, len(want))
			for i := range want {
				// A name with an odd number of parts is split differently.
				if strings.Contains(want[i].name, ":") {
					want[i].name = got[i].name
				}
			}
			require.Equal(t, want, got)
		case unlikeEncodingXML.Match(doc) || bytes.Count(doc, []byte("<")) > maxDepth:
		case wantErr != nil && strings.Contains(wantErr.Error(), "unescaped ]]>"):
		default:
			require.Equal(t, wantErr == nil, err == nil, "scanner: %v; encoding/xml: %v", err, wantErr)
		}
	})
}

func FuzzWrittenTextIsReadBackExactly(f *testing.F) {
	for _, text := range []string{"a&b<c>]]>", "\r\n\t ", "é😀\uFFFD", "\x01", "\xff", "\uFFFE"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc := AppendElement(nil, "Key", text)
		var got string
		err := xml.Unmarshal(doc, &got)
		require.Equal(t, Carries(text), err == nil, "%v", err)
		if err == nil {
			require.Equal(t, text, got)
		}
	})
}
