package vfs

import (
	"context"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// This module's backends know more about copies than the contract asks. Any
// other is read and written as usual, and keeps its content type and metadata.
type (
	exporter interface {
		// Export is Read of a whole version, which also fills in the headers, the
		// tags and the protection.
		Export(ctx context.Context, req ReadRequest, d *copying.Details) (io.ReadCloser, Info, error)
	}
	describer interface {
		// Describe is Stat, which also fills in the headers and the protection, and
		// tells whether there are tags.
		Describe(ctx context.Context, req StatRequest, d *copying.Details) (Info, error)
	}
	tagReader interface {
		// ReadTags fails with errors.ErrUnsupported if the store has none after all.
		ReadTags(ctx context.Context, req StatRequest) (map[string]string, error)
	}
	encrypter interface {
		// Encrypts reports whether a write that does not ask for it is stored encrypted.
		Encrypts(ctx context.Context) (bool, error)
	}
	lockChecker interface {
		// CheckLock fails with errors.ErrUnsupported if a write cannot have such a lock,
		// although the store has others.
		CheckLock(ctx context.Context, lock Lock) error
	}
	wholeLocker interface {
		// ReadWholeLock is ReadLock on a store whose periods and holds need a right each. If
		// only one may be read, it returns that, and a denial with copying.ErrHalfLock.
		ReadWholeLock(ctx context.Context, req StatRequest) (Lock, error)
	}
	importer interface {
		// CheckKey refuses, without I/O, a key that cannot be written.
		CheckKey(key string) error
		// Fit drops what the store cannot keep.
		Fit(d *copying.Details)
		// Import is Write, with the job's headers and tags.
		Import(ctx context.Context, req WriteRequest, job *copying.Job) error
	}
	serverCopier interface {
		// CopyFrom makes one attempt at a copy from a backend of the same service,
		// of the current version if req.From has no ID. It sets the job's size.
		// Once it has seen the source, ask tells it the copy's encryption, class and lock.
		CopyFrom(ctx context.Context, source Backend, to string, req CopyRequest, ask func(copying.Protection) (WriteOptions, error), job *copying.Job) error
	}
	locator interface {
		// Locate returns every place at which a key or a prefix is.
		Locate(key string) []copying.Place
	}
)

const (
	// copyMemory is what the copies to one tree may hold together.
	copyMemory = 128 << 20
	// A backend holds a stream in parts of this size, and at most so many.
	streamPart, streamParts = 8 << 20, 4
)

// port is a tree as the source or the target of copies.
type port struct {
	*client
	prefix string
	memory *semaphore.Weighted
	opened time.Time
	// place is where the store's root is.
	place func() copying.Place
	// noServerCopy is set once the server has refused a copy to this tree that
	// could then be streamed.
	noServerCopy atomic.Bool

	encryption, takesPeriods, takesHolds setting
	// lockRefusal is why no lock of this store can be read.
	lockRefusal atomic.Pointer[error]
}

// setting is a store's answer about itself, or its refusal to give one. Nobody waits
// for another's request, because the one who waits may hold the budget's last slot.
type setting struct{ known atomic.Pointer[settingValue] }

type settingValue struct {
	on      bool
	refusal error
}

func (s *setting) get(ask func() (bool, error)) (bool, error) {
	if v := s.known.Load(); v != nil {
		return v.on, v.refusal
	}
	on, err := ask()
	if err == nil || isRefusal(err) {
		s.known.Store(&settingValue{on, err})
	}
	return on, err
}

func newPort(c *client, prefix string) *port {
	place := sync.OnceValue(func() copying.Place { return c.locate("")[0] })
	return &port{client: c, prefix: prefix, memory: semaphore.NewWeighted(copyMemory), opened: time.Now(), place: place}
}

func (s *store) isDisk() bool { return strings.HasPrefix(s.traits.URL, "file://") }

func (s *store) describes() bool {
	_, ok := s.backend.(describer)
	return ok
}

// describe returns what a version has beside its bytes and its tags.
func (s *store) describe(ctx context.Context, key, id string) (d copying.Details, info Info, err error) {
	if from, ok := s.backend.(describer); ok {
		info, err = call(ctx, s, "Stat", func(ctx context.Context) (Info, error) {
			d = copying.Details{}
			return from.Describe(ctx, StatRequest{Key: key, VersionID: id}, &d)
		})
	} else {
		info, err = s.stat(ctx, key, id)
	}
	d.ContentType = info.ContentType
	d.Metadata = info.Metadata
	return d, info, err
}

// memoryFor is what the copy of a file holds.
func memoryFor(size int64) int64 {
	if size <= smallWrite {
		return max(size, 0)
	}
	// S3 makes the parts of a very large file so large that a thousand hold it, and has two at a time.
	return max(min(size/streamPart+1, streamParts)*streamPart, min(size/1000*2, copyMemory))
}

func (p *port) Service() string { return p.place().Service }

func (p *port) CanHold(key string) error {
	if !strings.HasPrefix(key, p.prefix) || key == "" {
		return errs.Invalid("the key %q is not below the target", key)
	}
	if err := p.checkKeyLen(key); err != nil {
		return err
	}
	if to, ok := p.backend.(importer); ok {
		return to.CheckKey(key)
	}
	return Core{key: key}.checkFile()
}

func (p *port) CopyTo(ctx context.Context, dst engine.Porter, t engine.Transfer) (engine.Transferred, error) {
	return p.newTransfer(dst, t).run(ctx)
}

func (p *port) newTransfer(dst engine.Porter, t engine.Transfer) *transfer {
	return &transfer{Transfer: t, src: p, dst: dst.(*port)}
}
