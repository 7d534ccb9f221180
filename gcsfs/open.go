package gcsfs

import (
	"context"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/storage"
	"google.golang.org/api/option"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

const (
	emulatorVar    = "STORAGE_EMULATOR_HOST"
	credentialsVar = "GOOGLE_APPLICATION_CREDENTIALS"
)

// Register makes mux open gs:// URLs with [Open].
func Register(mux *vfs.Mux, opts ...Option) {
	mux.Handle("gs", func(ctx context.Context, url string) (vfs.Path, error) {
		p, err := Open(ctx, url, opts...)
		if err != nil {
			return nil, err
		}
		return p, nil
	})
}

// Open opens gs://bucket/key with a client of its own, which [Path.Close] frees.
// The URL's option versions, true or false, overrides [WithVersions].
//
// The client uses Application Default Credentials, or none if
// STORAGE_EMULATOR_HOST names an emulator. Open sends no request to the bucket.
func Open(ctx context.Context, url string, opts ...Option) (*Path, error) {
	u, err := vfs.ParseURL(url, "versions")
	if err != nil {
		return nil, err
	}
	if u.Scheme != "gs" {
		return nil, errs.Invalid("a GCS URL starts with gs://, not %s://", u.Scheme)
	}
	if err := checkBucket(u.Host); err != nil {
		return nil, err
	}
	c := newConfig(opts)
	if err := c.mode.Override(u); err != nil {
		return nil, err
	}
	client, closeClient, err := newClient(ctx)
	if err != nil {
		return nil, errs.New(nil, "open gs://%s: %w", u.Host, err)
	}
	b := newBackend(client, u.Host, c)
	b.close = sync.OnceValue(closeClient)
	return b.path(u.Key), nil
}

func newClient(ctx context.Context) (*storage.Client, func() error, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	endpoint, err := emulatorEndpoint()
	if err != nil {
		return nil, nil, err
	}
	opts := []option.ClientOption{option.WithTelemetryDisabled(), storage.WithDisabledClientMetrics()}
	closeIdle := func() {}
	if endpoint != "" {
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 100, IdleConnTimeout: 90 * time.Second}
		closeIdle = transport.CloseIdleConnections
		// fake-gcs-server serves XML reads only under the host name that it was started with.
		opts = append(opts, option.WithEndpoint(endpoint), option.WithoutAuthentication(),
			option.WithHTTPClient(&http.Client{Transport: storedBytes{transport}}), storage.WithJSONReads())
	} else {
		creds, err := credentials.DetectDefault(&credentials.DetectOptions{
			Scopes: []string{storage.ScopeFullControl, "https://www.googleapis.com/auth/cloud-platform"},
		})
		if err != nil {
			return nil, nil, credentialsError(err)
		}
		opts = append(opts, option.WithAuthCredentials(creds))
	}
	// The client outlives this call, and must go on refreshing its tokens.
	client, err := storage.NewClient(context.WithoutCancel(ctx), opts...)
	if err != nil {
		return nil, nil, err
	}
	return client, func() error {
		defer closeIdle()
		return client.Close()
	}, nil
}

// storedBytes turns off gzip transcoding, which the SDK cannot do for JSON reads.
type storedBytes struct{ next http.RoundTripper }

func (t storedBytes) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Query().Get("alt") == "media" {
		req = req.Clone(req.Context())
		req.Header.Set("Accept-Encoding", "gzip")
	}
	return t.next.RoundTrip(req)
}

// emulatorEndpoint returns the JSON API's address on an emulator, or "" for GCS itself.
func emulatorEndpoint() (string, error) {
	host := os.Getenv(emulatorVar)
	if host != strings.TrimSpace(host) {
		// The SDK parses the variable itself, whatever options it is given, so trimming would not help.
		return "", errs.Invalid("%s has a space or a line break at its start or end, which Google's SDK does not accept", emulatorVar)
	}
	if host == "" {
		return "", nil
	}
	if !strings.Contains(host, "://") {
		host = "http://" + host
	}
	u, err := url.Parse(host)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", errs.Invalid("%s must be host:port, http://host:port or https://host:port", emulatorVar)
	}
	return u.Scheme + "://" + u.Host + "/storage/v1/", nil
}

func credentialsError(err error) error {
	text := "no Google credentials were found: run `gcloud auth application-default login`, or set " +
		credentialsVar + " to a key file or " + emulatorVar + " to an emulator"
	unreadable, isFile := errs.As[*fs.PathError](err)
	switch file := os.Getenv(credentialsVar); {
	case strings.Contains(file, "{"):
		// err quotes the value, which is the key itself.
		return errs.Invalid("%s must name a key file, not hold its content", credentialsVar)
	case isFile && unreadable.Path == file:
		// The value may still be a key, in base64 for one, so it is not shown.
		text = "the key file that " + credentialsVar + " names cannot be read: " + unreadable.Err.Error()
		if file != strings.TrimSpace(file) {
			text += " (the value has a space or a line break at its start or end)"
		}
		err = unreadable.Err
	case file != "":
		text = "the Google credentials that " + credentialsVar + " names cannot be used: " + errs.Quote(err.Error())
	case !strings.Contains(err.Error(), "could not find default credentials"):
		text = "the default Google credentials cannot be used: " + errs.Quote(err.Error())
	}
	return vfs.Classify(nil, &explained{text, err})
}
