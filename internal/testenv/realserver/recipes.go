package realserver

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
)

const (
	accessKey = "versofs"
	secretKey = "versofs-secret"
	region    = "us-east-1"
)

// MinIO starts a one-drive MinIO that is killed when the test ends.
func MinIO(tb TB) *Server {
	tb.Helper()
	return startForTest(tb, "minio", StartMinIO)
}

// KMSKey names the one key of [MinIOWithKMS].
const KMSKey = "test-key"

// MinIOWithKMS starts a MinIO that can encrypt.
func MinIOWithKMS(tb TB) *Server {
	tb.Helper()
	secret := base64.StdEncoding.EncodeToString(make([]byte, 32))
	return startForTest(tb, "minio", func(dir string) (*Server, error) { return startMinIO(dir, "MINIO_KMS_SECRET_KEY="+KMSKey+":"+secret) })
}

// SeaweedFS starts SeaweedFS with its S3 gateway, killed when the test ends.
func SeaweedFS(tb TB) *Server {
	tb.Helper()
	return startForTest(tb, "weed", StartSeaweedFS)
}

// VersityGW starts versitygw on a folder, killed when the test ends.
func VersityGW(tb TB) *Server {
	tb.Helper()
	return startForTest(tb, "versitygw", StartVersityGW)
}

// Azurite starts Azurite's blob service, killed when the test ends.
func Azurite(tb TB) *Server {
	tb.Helper()
	return startForTest(tb, "azurite-blob", StartAzurite)
}

// StartMinIO starts MinIO on dir and waits until it is ready. The caller must Kill it.
func StartMinIO(dir string) (*Server, error) { return startMinIO(dir) }

func startMinIO(dir string, env ...string) (*Server, error) {
	return start(dir, 1, func(ports []int) *Server {
		addr := fmt.Sprintf("127.0.0.1:%d", ports[0])
		return &Server{
			Name: "MinIO", URL: "http://" + addr,
			Region: region, AccessKey: accessKey, SecretKey: secretKey,
			program: "minio",
			args:    []string{"server", "--address", addr, "--certs-dir", "certs", "--quiet", "data"},
			env: append([]string{
				"MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey,
				"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
			}, env...),
			readyURL: "http://" + addr + "/minio/health/cluster", readyStatus: http.StatusOK,
		}
	})
}

// StartSeaweedFS starts SeaweedFS on dir and waits until it is ready. The caller must Kill it.
func StartSeaweedFS(dir string) (*Server, error) {
	config := fmt.Sprintf(`{"identities":[{"name":"admin","credentials":[{"accessKey":%q,"secretKey":%q}],`+
		`"actions":["Admin","Read","Write","List","Tagging"]}]}`, accessKey, secretKey)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(config), 0o600); err != nil {
		return nil, err
	}
	return start(dir, 8, func(ports []int) *Server {
		// Socket paths are relative because a test's directory can exceed their limit of about 100 bytes.
		args := []string{
			"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
			"-filer", "-filer.localSocket=filer.sock",
			"-s3", "-s3.localSocket=s3.sock", "-s3.config=s3.json", "-s3.port.iceberg=0",
			"-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=1000", "-volume.preStopSeconds=0",
		}
		var sockets []string // in /tmp whatever TMPDIR says
		for i, part := range []string{"s3", "master", "volume", "filer"} {
			args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
			sockets = append(sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[2*i+1]))
		}
		url := fmt.Sprintf("http://127.0.0.1:%d", ports[0])
		return &Server{
			Name: "SeaweedFS", URL: url,
			Region: region, AccessKey: accessKey, SecretKey: secretKey,
			program: "weed", args: args, litter: sockets,
			readyURL: url + "/healthz", readyStatus: http.StatusOK,
		}
	})
}

// StartVersityGW starts versitygw on dir, which needs extended attributes, and waits until it is
// ready. The caller must Kill it.
func StartVersityGW(dir string) (*Server, error) {
	data, versions := filepath.Join(dir, "data"), filepath.Join(dir, "versions")
	if err := errors.Join(os.MkdirAll(data, 0o700), os.MkdirAll(versions, 0o700)); err != nil {
		return nil, err
	}
	return start(dir, 1, func(ports []int) *Server {
		addr := fmt.Sprintf("127.0.0.1:%d", ports[0])
		return &Server{
			Name: "versitygw", URL: "http://" + addr,
			Region: region, AccessKey: accessKey, SecretKey: secretKey,
			program:  "versitygw",
			args:     []string{"--port", addr, "--health", "/health", "--keep-alive", "--quiet", "posix", "--versioning-dir", versions, data},
			env:      []string{"ROOT_ACCESS_KEY=" + accessKey, "ROOT_SECRET_KEY=" + secretKey},
			readyURL: "http://" + addr + "/health", readyStatus: http.StatusOK,
		}
	})
}

// StartAzurite starts Azurite in dir and waits until it is ready. The caller must Kill it.
func StartAzurite(dir string) (*Server, error) {
	key := base64.StdEncoding.EncodeToString([]byte(secretKey))
	return start(dir, 1, func(ports []int) *Server {
		url := fmt.Sprintf("http://127.0.0.1:%d/%s", ports[0], accessKey)
		return &Server{
			Name: "Azurite", URL: url,
			Account: accessKey, AccountKey: key,
			ConnectionString: fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;BlobEndpoint=%s;", accessKey, key, url),
			program:          "azurite-blob",
			args: []string{
				"--blobHost", "127.0.0.1", "--blobPort", fmt.Sprint(ports[0]),
				"--inMemoryPersistence", "--disableTelemetry", "--silent",
			},
			env:      []string{"AZURITE_ACCOUNTS=" + accessKey + ":" + key},
			readyURL: url + "?comp=list", readyStatus: http.StatusForbidden,
		}
	})
}
