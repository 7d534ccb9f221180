package vaultfs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
)

// Vault has no metadata for a version, so what a history copy marks one with goes
// into the key's custom metadata. That takes three steps, none atomic with another:
//
//  1. An intent names the version that is about to be written.
//  2. The version is written.
//  3. Its record takes the place of the intent.
//
// Only a record counts, so nobody else's write can inherit the marks. After a crash,
// the same write again finds its intent and its bytes, and takes the last step.

const (
	recordPrefix = "versofs-"
	intentName   = recordPrefix + "intent"
	recordFormat = 1

	// Vault's limits on custom metadata.
	maxCustomNames, maxCustomValue = 64, 512
)

// record is a stored format. Times are in Unix nanoseconds.
type record struct {
	Format int `json:"v"`
	// Number is set in an intent, and Created in a record: each ties it to its version.
	Number  int   `json:"n,omitempty"`
	Created int64 `json:"created,omitempty"`
	// Deleted is when a version that has since been undeleted was deleted.
	Deleted int64             `json:"deleted,omitempty"`
	Size    int64             `json:"size,omitempty"`
	Marks   map[string]string `json:"marks,omitempty"`
}

func recordName(n int) string { return recordPrefix + strconv.Itoa(n) }

func (r record) encode() *string {
	r.Format = recordFormat
	data, _ := json.Marshal(r) // it holds only numbers and strings
	text := string(data)
	return &text
}

func parseRecord(text string) (r record) {
	if json.Unmarshal([]byte(text), &r) != nil || r.Format != recordFormat {
		return record{}
	}
	return r
}

// recordOf returns the record of version n, which is zero if it has none.
func recordOf(custom map[string]string, n int, v version) record {
	if r := parseRecord(custom[recordName(n)]); r.Created == v.Created.UnixNano() {
		return r
	}
	return record{}
}

// intent returns the intent that names the version, while that has no record.
func (d described) intent() record {
	if r := parseRecord(d.Custom[intentName]); r.Number == d.Number && recordOf(d.Custom, d.Number, d.version).Marks == nil {
		return r
	}
	return record{}
}

// isWriteOf reports whether an earlier attempt at this write has made the version.
func (s secret) isWriteOf(content []byte, marks map[string]string) bool {
	m := s.Metadata
	return s.isFile && bytes.Equal(s.content, content) &&
		(maps.Equal(m.intent().Marks, marks) || maps.Equal(recordOf(m.Custom, m.Number, m.version).Marks, marks))
}

// isPast reports whether a history copy has come further than these marks. The
// file may be deleted by then, so that no condition on the write would tell.
func (s secret) isPast(key string, marks map[string]string) bool {
	m := s.Metadata
	latest, _ := origin.ReadMark(key, recordOf(m.Custom, m.Number, m.version).Marks)
	next, _ := origin.ReadMark(key, marks)
	return !s.gone() && latest != nil && next != nil && !next.Follows(*latest)
}

// putMarked is put for a version with a record.
func (b *backend) putMarked(ctx context.Context, key string, after int, data json.RawMessage, r record) (written described, err error) {
	const room = len(`"created":1234567890123456789,"deleted":1234567890123456789,`)
	intent := r
	intent.Number = after + 1
	if len(*intent.encode())+room > maxCustomValue {
		return written, errs.New(errors.ErrUnsupported, "the version's marks do not fit in the %d bytes of Vault's custom metadata", maxCustomValue)
	}
	m, err := b.metadata(ctx, key)
	if err == nil {
		err = b.note(ctx, key, m, patch{intentName: intent.encode()})
	}
	if err == nil {
		written, err = b.put(ctx, key, after, data, nil)
	}
	if err != nil {
		return written, err
	}
	return written, b.seal(ctx, key, written, r)
}

// seal gives a version its record. If a replayed delete lies just below it, that
// version is made readable, or the history could never be copied out again.
func (b *backend) seal(ctx context.Context, key string, written described, r record) error {
	n := written.Number
	r.Created = written.Created.UnixNano()
	return b.insist(ctx, func(ctx context.Context) error {
		m, err := b.metadata(ctx, key)
		if err == nil && m.deleted(n-1) && recordOf(m.Custom, n-1, m.Versions[n-1]).Marks != nil {
			err = b.uncover(ctx, key, n-1)
		}
		if err != nil {
			return err
		}
		changes := patch{recordName(n): r.encode()}
		if parseRecord(m.Custom[intentName]).Number <= n {
			changes[intentName] = nil
		}
		return b.patch(ctx, key, m, changes)
	})
}

// patch changes some names of the custom metadata, and removes those that are nil.
type patch map[string]*string

// customBody is the body of a request that sets custom metadata.
type customBody struct {
	Custom patch `json:"custom_metadata"`
	// Revision is a condition, which a mount of OpenBao can require. Vault ignores it.
	Revision *int `json:"metadata_cas,omitempty"`
}

// patch applies changes to the key that m shows.
func (b *backend) patch(ctx context.Context, key string, m metadata, changes patch) error {
	return b.change(ctx, patchMetadata, key, customBody{changes, m.Revision}, patched(changes))
}

// note is patch for a key that may not exist. It drops the records of versions that are gone.
func (b *backend) note(ctx context.Context, key string, m metadata, changes patch) error {
	for name := range m.Custom {
		if n, ok := recordNumber(name); ok && !m.needsRecord(n) {
			changes[name] = nil
		}
	}
	err := b.patch(ctx, key, m, changes)
	if !m.missing || !errors.Is(err, errKeyDeleted) {
		return err
	}
	if _, err := b.call(ctx, key, request{endpoint: createMetadata, body: createBody{DeleteAfter: "0s"}}); err != nil {
		return err
	}
	if m, err = b.metadata(ctx, key); err != nil {
		return err
	}
	if m.missing {
		created := 1 // a standby does not show the key yet
		m.Revision = &created
	}
	return b.patch(ctx, key, m, changes)
}

// createBody makes a key. It has no custom metadata, which would replace all that another
// writer has given the key meanwhile. Vault makes none without a setting, so it has the default of one.
type createBody struct {
	DeleteAfter string `json:"delete_version_after"`
	Revision    int    `json:"metadata_cas"`
}

// needsRecord is also true of a destroyed version, if its time ends that of the one before.
func (m metadata) needsRecord(n int) bool {
	isStored := func(n int) bool { return !m.Versions[n].Created.IsZero() && !m.Versions[n].Destroyed }
	return isStored(n) || (m.Versions[n].Destroyed && isStored(n-1))
}

func recordNumber(name string) (int, bool) {
	id, ours := strings.CutPrefix(name, recordPrefix)
	n, ok := number(id)
	return n, ours && ok
}

// isOurs reports whether a name in the custom metadata is that of a record or an intent.
func isOurs(name string) bool {
	_, isRecord := recordNumber(name)
	return isRecord || name == intentName
}
