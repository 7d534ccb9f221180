package s3fs

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

type element struct {
	depth      int
	name, text string
}

func scanned(r io.Reader) (all []element, err error) {
	err = scanXML(r, func(depth int, _, name, text []byte) error {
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
		twoEntries, "<a/>", "<a><b>x &lt; y</b>\n<c /></a >", "<a><![CDATA[]>]]></a>", "<a>&#233;&#x41;é</a>", `<p:a xmlns:p="u" b = '>'/>`,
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
		case unlikeEncodingXML.Match(doc) || bytes.Count(doc, []byte("<")) > maxXMLDepth:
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
		doc := appendElement(nil, "Key", text)
		var got string
		err := xml.Unmarshal(doc, &got)
		require.Equal(t, xmlCarries(text), err == nil, "%v", err)
		if err == nil {
			require.Equal(t, text, got)
		}
	})
}

func BenchmarkParseListing(b *testing.B) {
	var page bytes.Buffer
	page.WriteString("<ListVersionsResult><IsTruncated>false</IsTruncated><EncodingType>url</EncodingType>")
	for i := range fullPage {
		fmt.Fprintf(&page, `<Version><Key>backups/etcd/main/2026-03-04T05%%3A06%%3A07Z-%06d/etcd.backup.gz</Key><VersionId>%032d</VersionId>`+
			`<IsLatest>false</IsLatest><LastModified>2026-03-04T05:06:07.000Z</LastModified><ETag>&quot;%032x&quot;</ETag><Size>12345</Size>`+
			`<Owner><ID>%064d</ID></Owner><StorageClass>STANDARD</StorageClass></Version>`, i/2, i, i, 0)
	}
	page.WriteString("</ListVersionsResult>")
	b.ReportAllocs()
	for b.Loop() {
		l := listing{limit: fullPage}
		if err := l.parse(bytes.NewReader(page.Bytes()), "backups/"); err != nil || len(l.entries) != fullPage {
			b.Fatal(len(l.entries), err)
		}
	}
	b.ReportMetric(float64(b.N*fullPage)/b.Elapsed().Seconds(), "entries/s")
}
