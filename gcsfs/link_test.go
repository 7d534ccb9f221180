package gcsfs_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/auth"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

// No emulator checks signatures, so this does, by Google's description of V4.
func TestALinkIsSignedForOneGeneration(t *testing.T) {
	server := gcstest.New()
	server.SetBucket(bucket, gcstest.Bucket{Versioning: true})
	old := fmt.Sprint(server.Put(bucket, gcstest.Object{Name: "a b+ü", Data: []byte("v1")}))
	server.Put(bucket, gcstest.Object{Name: "a b+ü", Data: []byte("v2")})
	host := serve(t, server)
	t.Setenv("GCE_METADATA_HOST", serve(t, http.NotFoundHandler()))
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	t.Setenv("EXPERIMENTAL_GOOGLE_API_USE_S2A", "false")
	t.Setenv("GOOGLE_API_USE_CLIENT_CERTIFICATE", "false")
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "signer@example.test",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	root, err := gcsfs.OpenSigned(auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: fixedToken{}, JSON: account}), "http://"+host, bucket, gcsfs.WithVersions())
	require.NoError(t, err)
	defer root.Close()

	link, err := vfs.SignedURL(t.Context(), root.Join("a b+ü"), 7*24*time.Hour, vfs.WithVersion(old))
	require.NoError(t, err)
	u, err := url.Parse(link.URL)
	require.NoError(t, err)
	query := u.Query()
	require.Equal(t, []string{"/" + bucket + "/a b+ü", old}, []string{u.Path, query.Get("generation")})
	require.Regexp(t, `^604(800|79\d)$`, query.Get("X-Goog-Expires"))
	signature, err := hex.DecodeString(query.Get("X-Goog-Signature"))
	require.NoError(t, err)
	query.Del("X-Goog-Signature")
	request := sha256.Sum256(fmt.Appendf(nil, "GET\n%s\n%s\nhost:%s\n\nhost\nUNSIGNED-PAYLOAD", u.EscapedPath(), query.Encode(), u.Hostname()))
	scope := strings.TrimPrefix(query.Get("X-Goog-Credential"), "signer@example.test/")
	signed := sha256.Sum256(fmt.Appendf(nil, "GOOG4-RSA-SHA256\n%s\n%s\n%x", query.Get("X-Goog-Date"), scope, request))
	require.NoError(t, rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, signed[:], signature))

	t.Setenv("STORAGE_EMULATOR_HOST", host)
	emulated, err := gcsfs.Open(t.Context(), "gs://"+bucket+"/a b+ü")
	require.NoError(t, err)
	defer emulated.Close()
	require.ErrorIs(t, errOf(vfs.SignedURL(t.Context(), emulated, time.Hour)), errors.ErrUnsupported)
}
