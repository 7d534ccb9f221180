package store

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

// Stat returns what the backend does, reserved metadata included. An empty ID is the
// current version's.
func (s *Store) Stat(ctx context.Context, key, id string) (driver.Info, error) {
	return call(ctx, s, "Stat", s.backend.Stat, driver.StatRequest{Key: key, VersionID: id})
}

// StatOnce makes one attempt at the current version.
func (s *Store) StatOnce(ctx context.Context, key string) (driver.Info, error) {
	return once(ctx, s, "Stat", s.backend.Stat, driver.StatRequest{Key: key})
}

// Current returns the version that a reader gets, as a listing would show it.
func (s *Store) Current(ctx context.Context, key string) (driver.Entry, error) {
	info, err := s.Stat(ctx, key, "")
	return currentEntry(key, info), err
}

// CurrentOnce makes one attempt at Current.
func (s *Store) CurrentOnce(ctx context.Context, key string) (driver.Entry, error) {
	info, err := s.StatOnce(ctx, key)
	return currentEntry(key, info), err
}

func currentEntry(key string, info driver.Info) driver.Entry {
	return driver.Entry{
		Key: key, VersionID: OrNull(info.VersionID), Size: info.Size, ModTime: info.ModTime,
		ETag: info.ETag, Stamp: info.Stamp, Link: info.Link, Current: true,
	}
}

// InfoOf returns what a listing tells of a version.
func InfoOf(e driver.Entry) driver.Info {
	return driver.Info{
		Size: e.Size, SizeUnknown: e.SizeUnknown(), ModTime: e.ModTime, ETag: e.ETag, Stamp: e.Stamp,
		VersionID: e.VersionID, StorageClass: e.StorageClass, Link: e.Link,
	}
}

// OrNull gives the ID that a store has left out.
func OrNull(id string) string { return cmp.Or(id, driver.NullVersion) }

// Public returns a backend's Info as callers see it.
func (s *Store) Public(info driver.Info) driver.Info {
	if info.VersionID == "" || !s.Versioned {
		info.VersionID = driver.NullVersion
	}
	info.WriteID = s.writeID(info.Metadata[origin.WriterName])
	info.Metadata = maps.Clone(info.Metadata)
	maps.DeleteFunc(info.Metadata, func(name, _ string) bool { return copying.IsReserved(name) })
	if len(info.Metadata) == 0 {
		info.Metadata = nil
	}
	info.Tags = maps.Clone(info.Tags)
	info.TagCount = max(info.TagCount, len(info.Tags))
	return info
}

// ListedID is the ID by which to ask for a listed entry. It is empty for the current file.
func (c *Client) ListedID(e driver.Entry, byID bool) string {
	if byID && c.HasVersions() {
		return e.VersionID
	}
	return ""
}

// CheckListed fails if what was asked for by an ID, or by none, is no longer the listed entry.
func CheckListed(e driver.Entry, id string, now driver.Info) error {
	idTells := id != "" && id != driver.NullVersion
	// SeaweedFS lists a large null version as if it had come in parts, and serves it with its MD5.
	listedInParts := strings.Contains(e.ETag, "-") && !strings.Contains(now.ETag, "-") && id == driver.NullVersion
	otherForm := listedInParts && e.Size == now.Size && e.ModTime.Unix() == now.ModTime.Unix()
	if !idTells && e.ETag != "" && now.ETag != e.ETag && !otherForm {
		return errs.New(errs.ErrChanged, "it was written again after it was listed")
	}
	return nil
}
