package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

// provider is what the command knows of one kind of store.
type provider struct {
	schemes  []string
	register func(*vfs.Mux)
	// lockRights is what it takes to read a version's lock.
	lockRights string
	// endpointSetting is what to check if the store cannot be reached.
	endpointSetting string
	// noUploads says why unfinished uploads cannot be listed.
	noUploads string
	// plainFiles says that a file is written in one piece, and has no media type.
	plainFiles bool
	// takesURLFlags says that --endpoint and --profile apply.
	takesURLFlags bool

	// repeat returns the variables that chose the store, as a shell takes them. settled
	// says that with those, no other variable can choose another.
	repeat func(System, Target) (assignments []string, settled bool)
	// pod says how a pod reaches the store. It is nil if pods cannot share it.
	pod func(context.Context, *Env, Target) (Pod, error)
}

var providers = []provider{
	{
		schemes:         []string{"s3", "do", "hos", "scw", "linode"},
		register:        func(mux *vfs.Mux) { s3fs.Register(mux) },
		lockRights:      "s3:GetObjectRetention and s3:GetObjectLegalHold",
		endpointSetting: "the endpoint (S3_ENDPOINT or AWS_ENDPOINT_URL)",
		takesURLFlags:   true,
		repeat:          repeatS3,
		pod:             podOnS3,
	},
	{
		schemes:         []string{"gs"},
		register:        func(mux *vfs.Mux) { gcsfs.Register(mux) },
		lockRights:      "storage.objects.get",
		endpointSetting: gcsEmulator + ", if it is set",
		noUploads:       "verso cannot list the multipart uploads of GCS's XML API; a lifecycle rule AbortIncompleteMultipartUpload removes them",
		repeat:          repeatEach(gcsEmulator),
		pod:             podOnGCS,
	},
	{
		schemes:         []string{"azureblob"},
		register:        func(mux *vfs.Mux) { azfs.Register(mux) },
		lockRights:      "the right to read the blob",
		endpointSetting: "the account's name or " + azureConnection,
		noUploads:       "verso does not list Azure's uncommitted blocks, which expire by themselves after a week",
		repeat:          repeatAzure,
		pod:             podOnAzure,
	},
	{
		schemes:         []string{"vault"},
		register:        func(mux *vfs.Mux) { vaultfs.Register(mux) },
		endpointSetting: "the URL's host and port, and VAULT_CACERT",
		plainFiles:      true,
		repeat:          repeatEach("VAULT_NAMESPACE", "VAULT_CACERT"),
	},
	{schemes: []string{"file"}, register: func(mux *vfs.Mux) { localfs.Register(mux) }, plainFiles: true},
	{schemes: []string{"memfs"}, register: func(mux *vfs.Mux) { memfs.Register(mux) }},
}

// NewMux returns a mux that opens every provider's URLs.
func NewMux() *vfs.Mux {
	mux := new(vfs.Mux)
	for _, p := range providers {
		p.register(mux)
	}
	return mux
}

func schemeOf(url string) string {
	scheme, _, _ := strings.Cut(url, "://")
	return scheme
}

func providerOf(url string) provider {
	for _, p := range providers {
		if slices.Contains(p.schemes, schemeOf(url)) {
			return p
		}
	}
	return provider{}
}

func (t Target) provider() provider { return providerOf(t.URL) }

func (p provider) assignments(sys System, t Target) ([]string, bool) {
	if p.repeat == nil {
		return nil, true
	}
	return p.repeat(sys, t)
}

// LockRights names what it takes to read the lock of a version at a URL.
func LockRights(url string) string {
	return cmp.Or(providerOf(url).lockRights, "the right to read them")
}

func endpointSetting(url string) string {
	if optionsOf(url).Has("endpoint") {
		return "the URL's endpoint"
	}
	return cmp.Or(providerOf(url).endpointSetting, "the endpoint")
}

// HasUploads is false for the stores that take a file in one piece.
func (t Target) HasUploads() bool { return !t.provider().plainFiles }

// KeepsTypes reports whether t's store takes a content type.
func (t Target) KeepsTypes() bool { return !t.provider().plainFiles }

// WhyNoUploads words the failure to list uploads.
func (t Target) WhyNoUploads(err error) string {
	if why := t.provider().noUploads; why != "" && errors.Is(err, errors.ErrUnsupported) {
		return why
	}
	return Sentence(err)
}

// PodFor says how a Job's pod reaches t's store.
func (e *Env) PodFor(ctx context.Context, t Target) (Pod, error) {
	if pod := t.provider().pod; pod != nil {
		return pod(ctx, e, t)
	}
	return Pod{}, result.Usagef("pods cannot share %s; a Job needs a bucket, with a URL that starts with s3://, gs:// or azureblob://", t.URL)
}
