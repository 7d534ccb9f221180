package s3test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const plainBatch = `<Delete xmlns="` + xmlns + `"><Object><Key>a/b c</Key><VersionId>null</VersionId></Object><Quiet>true</Quiet></Delete>`

func TestShortCutReadsWhatTheSDKSends(t *testing.T) {
	batch, quiet, ok := scanBatch(plainBatch)
	require.True(t, ok && quiet)
	require.Equal(t, []ObjectID{{Key: "a/b c", VersionID: "null"}}, batch)
}

func FuzzShortCutAgreesWithEncodingXML(f *testing.F) {
	f.Add(plainBatch)
	for _, key := range []string{"a&amp;b", "a\rb", "\x01", "\xff", "]]>", "<![CDATA[x]]>", "a</Key><Key>b", ""} {
		f.Add("<Delete><Object><Key>" + key + "</Key></Object></Delete>")
	}
	f.Fuzz(func(t *testing.T, body string) {
		if got, gotQuiet, ok := scanBatch(body); ok {
			want, wantQuiet, ok := decodeBatch(body)
			require.True(t, ok && gotQuiet == wantQuiet && slices.Equal(got, want), "%q against %q", got, want)
		}
	})
}
