package s3fs_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
)

func TestAPrefixThatMinIOsVersioningLeavesOutKeepsNoHistory(t *testing.T) {
	server, ctx := realserver.MinIO(t), t.Context()
	client := s3client.New(server)
	_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String("bucket")})
	require.NoError(t, err)

	// The SDK has no field for this.
	config := []byte(`<VersioningConfiguration><Status>Enabled</Status><ExcludedPrefixes><Prefix>dumps/*</Prefix></ExcludedPrefixes></VersioningConfiguration>`)
	sum := sha256.Sum256(config)
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, server.URL+"/bucket?versioning", bytes.NewReader(config))
	require.NoError(t, err)
	req.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(sum[:]))
	keys := aws.Credentials{AccessKeyID: server.AccessKey, SecretAccessKey: server.SecretKey}
	require.NoError(t, signer.NewSigner().SignHTTP(ctx, keys, req, hex.EncodeToString(sum[:]), "s3", server.Region, time.Now()))
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Equal(t, http.StatusOK, resp.StatusCode)

	for name, want := range map[string]bool{"dumps/db": false, "state/db": true} {
		file := s3fs.New(client, "bucket").Join(name)
		require.NoError(t, file.WriteFile(ctx, strings.NewReader("data")))
		kept, _ := vfs.SurvivesRemove(ctx, file)
		require.Equal(t, want, kept, name)
	}
}
