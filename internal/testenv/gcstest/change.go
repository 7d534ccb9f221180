package gcstest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	raw "google.golang.org/api/storage/v1"
)

func (s *Server) delete(c call, b *bucket, o *Object) (_ reply, refused *refusal) {
	// Naming a generation, even the live one, bypasses versioning.
	if b.Versioning && cmp.Or(c.query.Get("generation"), "0") == "0" {
		o.Deleted = s.clock()
		delete(b.live, o.Name)
	} else if refused = s.protect(b, o); refused == nil {
		b.destroy(o)
	}
	return reply{status: http.StatusNoContent}, refused
}

// patch changes holds and retention, and nothing else.
func (s *Server) patch(c call, b *bucket, o *Object) (reply, *refusal) {
	var change struct {
		TemporaryHold, EventBasedHold *bool
		Retention                     json.RawMessage
	}
	if json.Unmarshal(c.body, &change) != nil {
		return reply{}, invalid("Parse Error")
	}
	if change.Retention != nil {
		var r raw.ObjectRetention // stays zero for null, which clears it
		if json.Unmarshal(change.Retention, &r) != nil {
			return reply{}, invalid("Parse Error")
		}
		if refused := s.retain(b, o, r, c.query.Get("overrideUnlockedRetention") == "true"); refused != nil {
			return reply{}, refused
		}
	}
	if change.TemporaryHold != nil {
		o.TemporaryHold = *change.TemporaryHold
	}
	if change.EventBasedHold != nil {
		if o.EventBasedHold && !*change.EventBasedHold {
			o.released = s.clock()
		}
		o.EventBasedHold = *change.EventBasedHold
	}
	o.Metageneration++
	o.updated = s.clock()
	return jsonReply(b.resource(o)), nil
}

// retain sets an object's retention, if the one that it has allows that.
func (s *Server) retain(b *bucket, o *Object, r raw.ObjectRetention, override bool) *refusal {
	refused := s.need("storage.objects.setRetention")
	if override {
		refused = cmp.Or(refused, s.need("storage.objects.overrideUnlockedRetention"))
	}
	until, _ := time.Parse(time.RFC3339, r.RetainUntilTime) // zero if absent or malformed
	extends := r.Mode == o.RetentionMode && !until.Before(o.RetainUntil)
	switch {
	case refused != nil:
		return refused
	case !b.ObjectRetention:
		return invalid("Object retention is not enabled for this bucket.")
	case r.Mode != "" && (r.Mode != "Locked" && r.Mode != "Unlocked" || !until.After(s.now())):
		return invalid("A retention needs a mode, and a retain-until time in the future.")
	case o.RetainUntil.After(s.now()) && !extends && (o.RetentionMode == "Locked" || !override):
		return &refusal{http.StatusForbidden, "forbidden", "The retention of the object cannot be changed in this way."}
	}
	o.RetentionMode, o.RetainUntil = r.Mode, until
	return nil
}
