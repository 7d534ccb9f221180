package s3test

import (
	"net/http"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
)

func (c *call) deleteEntries() []ObjectID {
	if c.Op == "DeleteObject" {
		return []ObjectID{{Key: c.Key, VersionID: c.VersionID, ETag: c.HTTP.Header.Get("If-Match")}}
	}
	return c.Batch
}

// prepareDelete does what must happen outside the lock. The delay comes before the change, so a
// client that does not wait for one batch before it sends the next can be caught at it.
func (c *call) prepareDelete() error {
	if c.Op == "DeleteObjects" {
		if c.quirks.RequireContentMD5 && c.HTTP.Header.Get("Content-Md5") == "" {
			return refuse("MissingContentMD5", "Missing required header for this request: Content-Md5.")
		}
		if !c.hasDigest() {
			return refuse(errInvalidRequest, "Missing required header for this request: Content-MD5 OR x-amz-checksum-*")
		}
	}
	entries := c.deleteEntries()
	c.wait(time.Duration(len(entries)) * c.delays.PerDeleted)
	c.refusals = make([]error, len(entries))
	now := time.Now()
	for i, e := range entries {
		if c.hooks.Delete != nil {
			r := c.Request
			r.Key, r.VersionID = e.Key, e.VersionID
			c.refusals[i] = c.hooks.Delete(r).err()
		}
		if c.refusals[i] == nil && c.deletes != nil && !c.deletes.AllowN(now, 1) {
			c.refusals[i] = errSlowDown
		}
	}
	return nil
}

// A deletion is what a reply says about an entry that was deleted.
type deletion struct {
	versionID string // the one that was named
	markerID  string // of the marker that was added or removed
}

func (c *call) deleteEntry(e ObjectID, refusal error, bypass bool) (d deletion, err error) {
	if refusal != nil {
		return d, refusal
	}
	if c.quirks.IgnoreVersionIDs {
		e.VersionID = ""
	}
	action := "s3:DeleteObjectVersion"
	if e.VersionID == "" {
		action = "s3:DeleteObject"
	}
	if c.denied(action) {
		return d, errAccessDenied
	}
	if e.ETag != "" && e.VersionID != "" {
		return d, refuse(gofakes3.ErrNotImplemented, "A header you provided implies functionality that is not implemented")
	}
	if e.ETag != "" {
		if err := checkIfMatch(c.b.current(e.Key), e.ETag); err != nil {
			return d, err
		}
	}
	if e.VersionID == "" {
		return c.deleteCurrent(e.Key)
	}
	v, valid := c.b.find(e.Key, e.VersionID)
	if !valid {
		if c.Op == "DeleteObject" {
			return d, errInvalidVersionID()
		}
		return d, gofakes3.ErrNoSuchVersion
	}
	d.versionID = e.VersionID
	if v == nil {
		return d, nil
	}
	if v.lock.protects(c.at, bypass) {
		return d, c.errLocked()
	}
	if c.b.remove(v); v.marker {
		d.markerID = e.VersionID
	}
	return d, nil
}

// deleteCurrent is a delete without a version ID. AWS adds a marker even where there is nothing to hide.
func (c *call) deleteCurrent(key string) (deletion, error) {
	if err := checkKey(key); err != nil {
		return deletion{}, err
	}
	if c.b.versioning == gofakes3.VersioningNone {
		if v := c.b.nulls[key]; v != nil {
			c.b.remove(v)
		}
		return deletion{}, nil
	}
	marker := &version{key: strings.Clone(key), marker: true, time: c.at, ulid: c.quirks.ULIDs} // key is a slice of the whole batch
	c.b.add(marker, c.s.nextSeq())
	return deletion{markerID: marker.id()}, nil
}

func (c *call) deleteObject() error {
	bypass, err := c.bypass()
	if err != nil {
		return err
	}
	d, err := c.deleteEntry(c.deleteEntries()[0], c.refusals[0], bypass)
	if err != nil {
		return err
	}
	if d.markerID != "" {
		c.header.Set(headerMarker, "true")
		c.header.Set(headerVersionID, d.markerID)
	} else if d.versionID != "" {
		c.header.Set(headerVersionID, d.versionID)
	}
	c.status, c.deleted = http.StatusNoContent, 1
	return nil
}

func (c *call) deleteObjects() error {
	bypass, err := c.bypass()
	if err != nil {
		return err
	}
	w := newXML("DeleteResult")
	for i, e := range c.Batch {
		d, err := c.deleteEntry(e, c.refusals[i], bypass)
		if err != nil {
			refusal := describe(err)
			w.open("Error")
			w.text("Key", e.Key)
			if e.VersionID != "" {
				w.text("VersionId", e.VersionID)
			}
			w.text("Code", string(refusal.code))
			w.text("Message", refusal.message)
			w.close("Error")
			continue
		}
		if c.deleted++; c.quiet {
			continue
		}
		w.open("Deleted")
		w.text("Key", e.Key)
		if d.versionID != "" {
			w.text("VersionId", d.versionID)
		}
		if d.markerID != "" {
			w.bool("DeleteMarker", true)
			w.text("DeleteMarkerVersionId", d.markerID)
		}
		w.close("Deleted")
	}
	w.close("DeleteResult")
	c.body = w.buf
	return nil
}
