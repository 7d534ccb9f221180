package s3test

import (
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// settings is what can change while the server runs. Each request works with a copy.
type settings struct {
	hooks   Hooks
	quirks  Quirks
	limits  Limits
	delays  Delays
	now     func() time.Time
	deletes *rate.Limiter
}

func (s *Server) set(change func(*settings)) {
	s.controlMu.Lock()
	defer s.controlMu.Unlock()
	change(&s.settings)
}

func (s *Server) currentSettings() settings {
	s.controlMu.Lock()
	defer s.controlMu.Unlock()
	return s.settings
}

// clock is the time by which the server dates versions and ends locks.
func (c settings) clock() time.Time { return c.now().Add(c.quirks.ClockSkew) }

// SetClock replaces the clock that dates versions and ends locks; nil means time.Now. Delays and
// Limits always follow package time, and so does the Date header.
//
// The server makes one call of now at a time, so a clock that ticks with each call needs no lock.
func (s *Server) SetClock(now func() time.Time) {
	if now == nil {
		now = time.Now
	}
	var mu sync.Mutex
	inTurn := func() time.Time {
		mu.Lock()
		defer mu.Unlock()
		return now()
	}
	s.set(func(c *settings) { c.now = inTurn })
}

// Delays are the time that a request takes. They add up, and include the server's own work.
type Delays struct {
	Request    time.Duration
	PerListed  time.Duration // for each entry and common prefix in a listing
	PerDeleted time.Duration // for each entry that a delete names, refused or not
	PerMiBRead time.Duration // for each MiB of a file that one reply sends, which caps a connection's speed
	PerMiBSent time.Duration // the same for the body of a request
}

// SetDelays replaces the delays.
func (s *Server) SetDelays(d Delays) { s.set(func(c *settings) { c.delays = d }) }

// Limits are sizes and rates. A zero field has its default.
type Limits struct {
	PageSize    int   // most entries in a page of any listing; 1,000
	MaxCopySize int64 // largest source of a CopyObject or UploadPartCopy; 5 GiB
	MinPartSize int64 // smallest part of an upload, but for the last; 5 MiB

	// DeletesPerSecond answers SlowDown for each entry over this rate, with a burst of one second's
	// worth. By default there is no limit.
	DeletesPerSecond int
}

// SetLimits replaces the limits.
func (s *Server) SetLimits(l Limits) {
	s.set(func(c *settings) {
		c.limits, c.deletes = l, nil
		if l.DeletesPerSecond > 0 {
			c.deletes = rate.NewLimiter(rate.Limit(l.DeletesPerSecond), l.DeletesPerSecond)
		}
	})
}

// A Dialect is one store's way of wording errors.
type Dialect int

// The dialects, with how each refuses to delete a locked version.
const (
	AWS       Dialect = iota // 403 AccessDenied, with a message that names Object Lock
	MinIO                    // 400 InvalidRequest, "Object is WORM protected..."
	SeaweedFS                // 403 AccessDenied, as for a missing permission
)

// Quirks are departures from an AWS bucket to which the caller has every right.
type Quirks struct {
	LockErrors Dialect

	// Version listings as Ceph sends them.
	RawNextKeyMarker       bool // NextKeyMarker is not URL-encoded, although the keys are
	SkipAfterNullMarker    bool // a page that resumes after a null delete marker skips the rest of its key; the Server header names Ceph
	SkipAfterDeletedCursor bool // so does one that resumes after a version that is gone
	InclusiveKeyMarker     bool // a key marker without a version marker includes that key

	// Listings as MinIO sends them.
	ReplayAfterDeletedCursor bool // if the version that a page resumes after is gone, its key starts over
	KeyMarkerSuffix          bool // NextKeyMarker ends in "[minio_cache:v2,return:]"
	TruncateFullPage         bool // a last page that is exactly full is marked as truncated
	FileHidesFolder          bool // nothing in "f/" is listed while "f" has any entry; the Server header names MinIO

	// Listings as SeaweedFS sends them.
	NullLast      bool // a key's null version comes last, and is always marked as the latest
	NoURLEncoding bool // encoding-type is ignored, and control characters become U+FFFD
	// FolderOrder fills a page of versions in the order of a file system, in which "a/" comes before
	// "a.txt" and the history of "k" is named "k.versions", but resumes by key. Keys at a page's end
	// can then be skipped. Null versions are as with NullLast, and the Server header names SeaweedFS.
	FolderOrder bool

	// Times as versitygw gives them.
	FileDates bool // an old entry has the time of its replacement, and a current delete marker that of the write under it
	ULIDs     bool // new entries get IDs that start with their true time

	// Version listings as other servers have sent them.
	EmptyPages        bool // an empty, truncated page comes before each page
	MarkersLast       bool // a page holds all its versions, then all its delete markers
	OldestFirst       bool // a key's entries come oldest first, from page to page
	OldestFirstInPage bool // pages are cut as on AWS, but within each a key's entries come oldest first
	SilentPageLimit   int  // a page that would be longer stops at this many entries, and says that it is the last

	// ClockSkew puts the server's clock ahead, or behind if it is negative. It shifts the times of new
	// versions, the ends of locks and the Date header.
	ClockSkew time.Duration

	IgnoreIfNoneMatch bool // a write with If-None-Match overwrites
	DenyBatchDelete   bool // DeleteObjects gives 403 AccessDenied as a whole; single deletes work
	RequireContentMD5 bool // DeleteObjects without it gives 400 MissingContentMD5
	RejectChecksums   bool // a write or delete with an x-amz-checksum header or trailer gives 400 InvalidArgument, and no read shows one
	IgnoreChecksums   bool // no x-amz-checksum is verified, stored or shown, as on SeaweedFS
	RejectEncryption  bool // x-amz-server-side-encryption gives 501 NotImplemented
	NoBatchDelete     bool // DeleteObjects gives 501 NotImplemented
	NoVersionListing  bool // ListObjectVersions gives 501 NotImplemented
	IgnoreVersionIDs  bool // a delete by version ID acts and answers as a plain delete

	// Deny names IAM actions, such as "s3:ListBucketVersions", that give a bare 403 AccessDenied.
	Deny []string

	// BucketRegions places buckets in regions. A request signed for another gives 301
	// PermanentRedirect. A bucket that is not named here accepts every region.
	BucketRegions map[string]string
}

// SetQuirks replaces the quirks.
func (s *Server) SetQuirks(q Quirks) {
	q.Deny, q.BucketRegions = slices.Clone(q.Deny), maps.Clone(q.BucketRegions)
	s.set(func(c *settings) { c.quirks = q })
}
