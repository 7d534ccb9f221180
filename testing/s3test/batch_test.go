package s3test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"
)

const plainBatch = `<Delete xmlns="` + xmlns + `"><Object><Key>a/b c</Key><VersionId>null</VersionId></Object><Quiet>true</Quiet></Delete>`

func TestShortCutReadsWhatTheSDKSends(t *testing.T) {
	bodies := make(chan []byte, 1)
	srv := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer srv.Close()
	client := New(t).Client(func(o *s3.Options) { o.BaseEndpoint, o.HTTPClient = &srv.URL, srv.Client() })
	_, err := client.DeleteObjects(t.Context(), &s3.DeleteObjectsInput{Bucket: aws.String("bkt"), Delete: &types.Delete{
		Quiet: aws.Bool(true), Objects: []types.ObjectIdentifier{{Key: aws.String("a/b c"), VersionId: aws.String("null")}},
	}})
	require.NoError(t, err)
	batch, quiet, ok := scanBatch(string(<-bodies))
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
