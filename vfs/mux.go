package vfs

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/urls"
)

// Opener opens the URLs of one scheme.
type Opener func(ctx context.Context, url string) (Path, error)

// Mux opens URLs by their scheme. The zero value knows none: each backend has a
// Register function that adds its own, so a program links only the SDKs that it
// uses. Once set up, a Mux is safe for concurrent use.
type Mux struct {
	openers map[string]Opener
	shared  []*sharedStores
}

// Handle makes open the opener for a scheme. The opener for "file" also gets
// bare paths.
func (m *Mux) Handle(scheme string, open Opener) {
	if m.openers == nil {
		m.openers = map[string]Opener{}
	}
	m.openers[strings.ToLower(scheme)] = open
}

// Open opens a URL or a bare path. Paths in one cloud store share a client, which
// [Mux.Close] frees: see [Mux.HandleShared]. Closing one path breaks no other.
//
// For every scheme, the option at= with an RFC 3339 time opens the read-only
// view that [AsOf] gives.
func (m *Mux) Open(ctx context.Context, url string) (Path, error) {
	if strings.TrimSpace(url) == "" {
		return nil, errs.Invalid("the URL is empty")
	}
	scheme, ok := urls.Scheme(url)
	if !ok {
		// A mistyped URL must not become a folder on the local disk.
		name, _, hasColon := strings.Cut(strings.TrimSpace(url), ":")
		startsWithScheme := hasColon && m.openers[strings.ToLower(name)] != nil
		if startsWithScheme || strings.Contains(url, "://") {
			return nil, urls.Bad(url, "it does not start with a scheme such as s3://")
		}
		scheme = "file"
	}
	open := m.openers[scheme]
	if open == nil {
		return nil, errs.New(errors.ErrUnsupported, "cannot open %s://: no backend is registered for it (known: %s)",
			scheme, strings.Join(slices.Sorted(maps.Keys(m.openers)), ", "))
	}
	var at time.Time
	if ok { // a bare path has no options
		var err error
		if url, at, err = cutTime(url); err != nil {
			return nil, err
		}
	}
	p, err := open(ctx, url)
	if err != nil {
		return nil, errs.Classify(nil, err)
	}
	if at.IsZero() {
		return p, nil
	}
	v := newView(HistoryOf(p), at)
	if closer, ok := p.(io.Closer); ok {
		return openedView{v, closer}, nil
	}
	return v, nil
}
