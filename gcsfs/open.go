package gcsfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/storage"
	"google.golang.org/api/option"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

const (
	emulatorVar    = "STORAGE_EMULATOR_HOST"
	credentialsVar = "GOOGLE_APPLICATION_CREDENTIALS"
	projectOption  = "user_project"
)

// Register makes mux open gs:// URLs with [Open].
func Register(mux *vfs.Mux, opts ...Option) { mux.HandleShared("gs", cloud.Opener(Open, opts)) }

// Open opens gs://bucket/key with a client of its own, which [Path.Close] frees.
// The URL's options versions and user_project override [WithVersions] and
// [WithUserProject].
//
// The client uses Application Default Credentials, or none if
// STORAGE_EMULATOR_HOST names an emulator. Open sends no request to the bucket.
func Open(ctx context.Context, url string, opts ...Option) (*Path, error) {
	u, err := cloud.ParseURL(url, "versions", projectOption)
	if err != nil {
		return nil, err
	}
	if u.Scheme != "gs" {
		return nil, errs.Invalid("a GCS URL starts with gs://, not %s://", u.Scheme)
	}
	c := newConfig(opts)
	if project, given := u.Options[projectOption]; given {
		c.project = project
		if project == "" {
			return nil, errs.Invalid("the URL option %s is empty", projectOption)
		}
	}
	if err := cmp.Or(c.check(u.Host), c.mode.Override(u)); err != nil {
		return nil, err
	}
	b, err := c.connect(ctx, u.Host)
	if err != nil {
		return nil, errs.New(nil, "open gs://%s: %w", u.Host, err)
	}
	return b.path(u.Key), nil
}

// connect goes by the environment.
func (c config) connect(ctx context.Context, bucket string) (*backend, error) {
	endpoint, err := emulatorEndpoint()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	// The client outlives this call, and must go on refreshing its tokens.
	ctx = context.WithoutCancel(ctx)
	if endpoint != "" {
		next := cloud.NewTransport()
		// fake-gcs-server serves XML reads only under the host name that it was started with.
		b, err := c.over(ctx, next, bucket, option.WithEndpoint(endpoint), option.WithoutAuthentication(), storage.WithJSONReads())
		if err == nil {
			b.service = copying.Service(endpoint, next)
			b.emulated = true
		}
		return b, err
	}
	creds, err := credentials.DetectDefault(&credentials.DetectOptions{
		Scopes: []string{storage.ScopeFullControl, "https://www.googleapis.com/auth/cloud-platform"},
	})
	if err != nil {
		return nil, credentialsError(err)
	}
	b, err := c.signedBy(ctx, creds, bucket)
	if err == nil {
		b.service = "google"
	}
	return b, err
}

func (c config) signedBy(ctx context.Context, creds *auth.Credentials, bucket string, opts ...option.ClientOption) (*backend, error) {
	creds.TokenProvider = tokens{creds.TokenProvider}
	// Without a quota project of ours, that of the credentials would be billed for downloads.
	next, err := newSigner(ctx, option.WithAuthCredentials(creds), option.WithQuotaProject(c.project), option.WithTelemetryDisabled())
	if err != nil {
		return nil, err
	}
	return c.over(ctx, next, bucket, append(opts, option.WithAuthCredentials(creds))...)
}

// tokens marks a provider's failures, which would otherwise look like the store's.
type tokens struct{ source auth.TokenProvider }

func (t tokens) Token(ctx context.Context) (*auth.Token, error) {
	token, err := t.source.Token(ctx)
	if err != nil {
		err = fmt.Errorf("%w: %w", errs.ErrCredentials, err)
	}
	return token, err
}

// over makes a backend with a client of its own, which sends everything through next.
func (c config) over(ctx context.Context, next http.RoundTripper, bucket string, opts ...option.ClientOption) (*backend, error) {
	own := &transport{next: next}
	client, err := storage.NewClient(ctx, append(opts,
		option.WithHTTPClient(&http.Client{Transport: own}), option.WithTelemetryDisabled(), storage.WithDisabledClientMetrics())...)
	if err != nil {
		return nil, err
	}
	b := newBackend(client, bucket, c)
	b.own = own
	own.clock = b.clock
	return b, nil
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
	if err != nil || !cloud.IsHTTP(u) || u.User != nil {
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
	return errs.Reword(nil, errors.Join(errs.ErrCredentials, err), "%s", text)
}
