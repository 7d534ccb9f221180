package gcstest

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// seek returns the index of the first object at or after a name and generation.
func (b *bucket) seek(name string, generation int64) (int, bool) {
	return slices.BinarySearchFunc(b.objects, name, func(o *Object, name string) int {
		return cmp.Or(cmp.Compare(o.Name, name), cmp.Compare(o.Generation, generation))
	})
}

// find returns a generation, or the live one if generation is empty.
func (b *bucket) find(name, generation string) (*Object, *refusal) {
	o := b.live[name]
	if generation != "" {
		n, err := strconv.ParseInt(generation, 10, 64)
		if err != nil {
			return nil, invalid("Invalid generation")
		}
		if i, ok := b.seek(name, n); ok {
			o = b.objects[i]
		} else if n != 0 {
			o = nil
		}
	}
	if o == nil {
		return nil, notFound()
	}
	return o, nil
}

func (b *bucket) destroy(o *Object) {
	i, _ := b.seek(o.Name, o.Generation)
	b.objects = slices.Delete(b.objects, i, i+1)
	if o.Live() {
		delete(b.live, o.Name)
	}
}

// clock has the resolution of GCS's times.
func (s *Server) clock() time.Time { return s.now().UTC().Truncate(time.Millisecond) }

func (s *Server) store(b *bucket, o Object) *Object {
	now := s.clock()
	if old := b.live[o.Name]; old != nil && b.Versioning {
		old.Deleted = now
	} else if old != nil {
		b.destroy(old)
	}
	s.generation = max(s.generation+1, now.UnixMicro())
	o.Generation, o.Metageneration, o.Created, o.updated, o.Deleted = cmp.Or(o.Generation, s.generation), 1, now, now, time.Time{}
	o.ContentType, o.StorageClass = cmp.Or(o.ContentType, "application/octet-stream"), cmp.Or(o.StorageClass, "STANDARD")
	sum := md5.Sum(o.Data)
	o.md5, o.crc = base64.StdEncoding.EncodeToString(sum[:]), crc32c(o.Data)
	i, _ := b.seek(o.Name, o.Generation)
	b.objects = slices.Insert(b.objects, i, &o)
	b.live[o.Name] = &o
	return &o
}

func crc32c(data []byte) string {
	sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
}

// expiry is the later of the ends of the bucket's and the object's retention.
func (b *bucket) expiry(o *Object) time.Time {
	end := o.RetainUntil
	if b.RetentionPeriod > 0 {
		for _, start := range []time.Time{o.Created, o.released} {
			if t := start.Add(b.RetentionPeriod); t.After(end) {
				end = t
			}
		}
	}
	return end
}

// protect refuses the destruction of a locked generation. Becoming noncurrent is not one.
func (s *Server) protect(b *bucket, o *Object) *refusal {
	what := "Object '" + b.name + "/" + o.Name + "' "
	if o.TemporaryHold || o.EventBasedHold {
		kind := "Event-Based"
		if o.TemporaryHold {
			kind = "Temporary"
		}
		// The documented reason is objectUnderActiveHold; this is the one that has been seen.
		return &refusal{http.StatusForbidden, "forbidden", what + "is under active " + kind + " hold and cannot be deleted, overwritten or archived until hold is removed."}
	}
	if end := b.expiry(o); end.After(s.now()) {
		return &refusal{http.StatusForbidden, "retentionPolicyNotMet", what + "is subject to bucket's retention policy or object retention " +
			"and cannot be deleted or overwritten until " + end.In(time.FixedZone("", -8*3600)).Format(time.RFC3339Nano)}
	}
	return nil
}

// preconditions checks a request's conditions against o, which is nil if absent.
func preconditions(query url.Values, o *Object) *refusal {
	var generation, metageneration int64
	if o != nil {
		generation, metageneration = o.Generation, o.Metageneration
	}
	for name, have := range map[string]int64{"ifGenerationMatch": generation, "ifMetagenerationMatch": metageneration} {
		if query.Has(name) && query.Get(name) != strconv.FormatInt(have, 10) {
			return &refusal{http.StatusPreconditionFailed, "conditionNotMet", "At least one of the pre-conditions you specified did not hold."}
		}
	}
	return nil
}
