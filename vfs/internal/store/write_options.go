package store

import (
	"cmp"
	"errors"
	"maps"
	"strings"
	"unicode"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// WriteSettings holds what the write options of package vfs set, which document them.
type WriteSettings struct {
	driver.WriteOptions
	IfAbsent bool
	Expected Expected
	// Marks is metadata of this module's own.
	Marks map[string]string
	// Private lets only its owner read a file on a disk.
	Private bool
}

func (o WriteSettings) request() driver.WriteRequest {
	req := driver.WriteRequest{WriteOptions: o.WriteOptions}
	if len(o.Marks) > 0 {
		req.Metadata = copying.Remark(o.Metadata, o.Marks)
	}
	if o.Private {
		req.Access = []driver.Access{{Mode: 0o600, Group: -1}, {Mode: 0o700, Group: -1}}
	}
	return req
}

// IsForOneFile reports whether a setting would make no sense for many.
func (o WriteSettings) IsForOneFile() bool {
	return o.IfAbsent || o.IfUnchanged != nil || o.Expected != Expected{} || o.SizeHint != 0
}

// CheckSettings returns the settings with a metadata map of their own, whose names are in lower case.
func (s *Store) CheckSettings(o WriteSettings) (WriteSettings, error) {
	switch {
	case o.IfUnchanged != nil && o.IfAbsent:
		return o, errs.Invalid("a file cannot be both absent and unchanged")
	case o.IfUnchanged != nil && CheckSeen(*o.IfUnchanged) != nil:
		return o, CheckSeen(*o.IfUnchanged)
	case hasControl(o.ContentType + o.ACL + o.KMSKey + o.StorageClass):
		return o, errs.Invalid("a write option holds a control character")
	case len(o.Metadata) > 0 && !s.Metadata:
		return o, errs.New(errors.ErrUnsupported, "this store keeps no metadata")
	}
	if err := cmp.Or(s.checkProperties(o.WriteOptions), o.Expected.check()); err != nil {
		return o, err
	}
	if o.Lock.Mode != "" || !o.Lock.RetainUntil.IsZero() {
		if err := CheckRetention(o.Lock.Mode, o.Lock.RetainUntil); err != nil {
			return o, err
		}
	}
	var err error
	o.Metadata, err = lowerMetadata(o.Metadata)
	return o, err
}

func lowerMetadata(given map[string]string) (map[string]string, error) {
	metadata := make(map[string]string, len(given))
	for name, value := range given {
		lower := strings.ToLower(name)
		_, twice := metadata[lower]
		switch bad := checkMetadata(name, value); {
		case bad != nil:
			return nil, bad
		case copying.IsReserved(lower):
			return nil, errs.Invalid("the metadata name %q is reserved", name)
		case twice:
			return nil, errs.Invalid("the metadata name %q is given twice, in different case", lower)
		}
		metadata[lower] = value
	}
	return metadata, nil
}

func checkMetadata(name, value string) error {
	switch {
	case name == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "":
		return errs.Invalid("the metadata name %q may hold only letters, digits, '-', '_' and '.'", name)
	case strings.ContainsFunc(value, unicode.IsControl) || strings.TrimSpace(value) != value:
		return errs.Invalid("the metadata value of %q holds a control character, or space at an end, which a header would lose", name)
	}
	return nil
}

// Overlay returns what top asks for, and of base all that top leaves open. It changes neither's maps.
func Overlay(base, top driver.WriteOptions) driver.WriteOptions {
	o := top
	o.ContentType = cmp.Or(top.ContentType, base.ContentType)
	o.Headers = base.Headers
	SetHeaders(&o.Headers, top.Headers)
	o.Metadata = merged(base.Metadata, top.Metadata)
	o.Tags = merged(base.Tags, top.Tags)
	o.ACL = cmp.Or(top.ACL, base.ACL)
	o.StorageClass = cmp.Or(top.StorageClass, base.StorageClass)
	// A key is a kind of encryption, so asking for encryption leaves it open.
	o.KMSKey = cmp.Or(top.KMSKey, base.KMSKey)
	o.Encrypt = o.KMSKey == "" && (top.Encrypt || base.Encrypt)
	o.Lock.LegalHold = top.Lock.LegalHold || base.Lock.LegalHold
	if top.Lock.Mode == "" {
		o.Lock.Mode = base.Lock.Mode
		o.Lock.RetainUntil = base.Lock.RetainUntil
	}
	return o
}

// AsksEncryption reports whether a write chooses its encryption itself.
func AsksEncryption(o driver.WriteOptions) bool { return o.Encrypt || o.KMSKey != "" }

// Admission is the part of the options that a bucket's policy may demand of every write.
func Admission(o driver.WriteOptions) driver.WriteOptions {
	return driver.WriteOptions{ACL: o.ACL, Encrypt: o.Encrypt, KMSKey: o.KMSKey}
}

func merged(base, top map[string]string) map[string]string {
	if len(top) == 0 {
		return base
	}
	all := make(map[string]string, len(base)+len(top))
	maps.Copy(all, base)
	maps.Copy(all, top)
	return all
}
