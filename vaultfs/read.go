package vaultfs

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

// secret is one version as a read gives it. It is missing if it is soft-deleted,
// destroyed or unknown; in the last case its Number is zero.
type secret struct {
	reply
	Data     json.RawMessage
	Metadata described

	// content is the file, or without isFile the secret's JSON.
	content []byte
	isFile  bool
}

// secret reads version n, or the latest if n is zero.
func (b *backend) secret(ctx context.Context, key string, n int) (s secret, err error) {
	err = b.readKey(ctx, key, func() (sight, error) {
		s, err = b.secretOnce(ctx, key, n)
		return s.sight(n), err
	})
	return s, err
}

func (b *backend) secretOnce(ctx context.Context, key string, n int) (s secret, err error) {
	r := request{endpoint: readData, into: &s}
	if n > 0 {
		r.query = "version=" + strconv.Itoa(n)
	}
	if s.reply, err = b.call(ctx, key, r); err != nil || s.missing {
		return s, err
	}
	if got := s.Metadata.Number; got < 1 || (n > 0 && got != n) {
		return s, errGarbled
	}
	s.content, s.isFile = compactFile(s.Data)
	if s.isFile {
		return s, nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(s.Data, &fields) != nil || fields == nil {
		return s, errGarbled
	}
	var text *string
	if len(fields) == 1 && json.Unmarshal(fields["file"], &text) == nil && text != nil {
		s.content, err = base64.StdEncoding.DecodeString(*text)
		s.isFile = err == nil
	}
	if !s.isFile {
		s.content = s.Data
	}
	return s, nil
}

// compactFile reads a file as Vault spells it, which spares four passes over its JSON.
// Base64 has neither quotes nor backslashes, so no other secret can pass for one.
func compactFile(data []byte) (content []byte, ok bool) {
	text, starts := bytes.CutPrefix(data, []byte(`{"file":"`))
	text, ends := bytes.CutSuffix(text, []byte(`"}`))
	if !starts || !ends {
		return nil, false
	}
	content, err := base64.StdEncoding.AppendDecode(nil, text)
	return content, err == nil
}

// gone reports whether not even an undelete would bring the version back.
func (s secret) gone() bool { return s.Metadata.Number == 0 || s.Metadata.Destroyed }

func (s secret) etag() string { return s.Metadata.etag(s.Metadata.Number) }

func (s secret) info() driver.Info {
	m := s.Metadata
	r := recordOf(m.Custom, m.Number, m.version)
	info := driver.Info{Size: int64(len(s.content)), ModTime: m.Created, ETag: s.etag(), VersionID: strconv.Itoa(m.Number), Metadata: r.Marks}
	info.Encryption = driver.Builtin
	for name := range m.Custom {
		if !isOurs(name) {
			info.Extras = []string{"custom metadata"} // it is the key's
		}
	}
	if s.missing {
		info.Size = r.Size
	}
	if s.isFile {
		info.Checksums.MD5 = s.checksum()
	}
	if marks := m.intent().Marks; marks != nil {
		marks[origin.PendingName], info.Metadata = origin.Format, marks
	}
	return info
}

// named finds a version that exists. Asked for by its ID, that may be a soft-deleted one.
func (b *backend) named(ctx context.Context, key, id string) (secret, error) {
	n, ok := number(id)
	if !ok && id != "" {
		return secret{}, errMissing
	}
	s, err := b.secret(ctx, key, n)
	if err == nil && (s.gone() || (s.missing && id == "")) {
		err = errMissing
	}
	return s, err
}

func (b *backend) Stat(ctx context.Context, req driver.StatRequest) (driver.Info, error) {
	s, err := b.named(ctx, req.Key, req.VersionID)
	if err != nil {
		return driver.Info{}, err
	}
	return s.info(), nil
}

func (b *backend) Read(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	s, err := b.named(ctx, req.Key, req.VersionID)
	if err != nil {
		return nil, driver.Info{}, err
	}
	switch {
	case s.missing:
		return nil, driver.Info{}, errs.Hint(errs.New(errors.ErrUnsupported, "version %s is soft-deleted, and Vault lets nobody read it", req.VersionID),
			"restore it, or run vault kv undelete -versions="+req.VersionID+" on the key; either can make the file current again")
	case !s.isFile:
		return nil, driver.Info{}, errs.Hint(errNotAFile, "read it with vault kv get")
	}
	part := s.content[min(req.Offset, int64(len(s.content))):]
	if req.Length > 0 {
		part = part[:min(req.Length, int64(len(part)))]
	}
	info := s.info()
	if req.ForCopy {
		info.Access = copying.Private()
	}
	return io.NopCloser(bytes.NewReader(part)), info, nil
}

var errNotAFile = errs.New(errors.ErrUnsupported, `the secret is not a file, which has the one field "file", in base64`)
