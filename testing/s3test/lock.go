package s3test

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
)

const (
	governance = "GOVERNANCE"
	compliance = "COMPLIANCE"
	holdOn     = "ON"
	holdOff    = "OFF"

	headerBypass    = "X-Amz-Bypass-Governance-Retention"
	headerLockMode  = "X-Amz-Object-Lock-Mode"
	headerLockUntil = "X-Amz-Object-Lock-Retain-Until-Date"
	headerLockHold  = "X-Amz-Object-Lock-Legal-Hold"
)

// A lock is a version's retention and legal hold. Empty fields were never set.
type lock struct {
	mode  string
	until time.Time
	hold  string
}

func validMode(mode string) bool { return mode == governance || mode == compliance }

func (l *lock) value() lock {
	if l == nil {
		return lock{}
	}
	return *l
}

func (l *lock) retains(now time.Time, bypass bool) bool {
	return l.until.After(now) && (l.mode == compliance || !bypass)
}

func (l *lock) protects(now time.Time, bypass bool) bool {
	return l != nil && (l.hold == holdOn || l.retains(now, bypass))
}

func (c *call) errLocked() error {
	switch c.quirks.LockErrors {
	case MinIO:
		return refuse(errInvalidRequest, "Object is WORM protected and cannot be overwritten")
	case SeaweedFS:
		return refuse(errAccessDenied, "Access Denied.")
	}
	return refuse(errAccessDenied, "Access Denied because object protected by object lock.")
}

// errUnset says that a version has no retention, or no hold; SeaweedFS has a code for each.
func (c *call) errUnset(seaweed gofakes3.ErrorCode) error {
	e := &apiError{http.StatusNotFound, "NoSuchObjectLockConfiguration", "The specified object does not have a ObjectLock configuration"}
	switch c.quirks.LockErrors {
	case MinIO:
		e.status = http.StatusBadRequest
	case SeaweedFS:
		e.code = seaweed
	}
	return e
}

func errNoObjectLock() error {
	return refuse(errInvalidRequest, "Bucket is missing Object Lock Configuration")
}

// bypass tells whether the request lifts governance retention.
func (c *call) bypass() (bool, error) {
	header := c.HTTP.Header.Get(headerBypass)
	if header != "" && !c.b.lockEnabled && c.quirks.LockErrors == AWS { // even if it says false
		return false, refuse(gofakes3.ErrInvalidArgument, "x-amz-bypass-governance-retention is only applicable to Object Lock enabled buckets.")
	}
	return strings.EqualFold(header, "true") && !c.denied("s3:BypassGovernanceRetention"), nil
}

// requestedLock returns the lock that a write's headers ask for, or nil.
func (c *call) requestedLock() (*lock, error) {
	h := c.HTTP.Header
	l, date := &lock{mode: h.Get(headerLockMode), hold: h.Get(headerLockHold)}, h.Get(headerLockUntil)
	l.until, _ = time.Parse(time.RFC3339, date)
	switch {
	case l.mode == "" && l.hold == "" && date == "":
		return nil, nil
	case !c.b.lockEnabled:
		return nil, errNoObjectLock()
	case l.mode != "" && c.denied("s3:PutObjectRetention"), l.hold != "" && c.denied("s3:PutObjectLegalHold"):
		return nil, errAccessDenied
	case l.hold != "" && l.hold != holdOn && l.hold != holdOff:
		return nil, refuse(gofakes3.ErrInvalidArgument, "Legal Hold must be either of 'ON' or 'OFF'")
	case l.mode != "" || date != "":
		return l, c.checkRetention(l.mode, l.until)
	}
	return l, nil
}

func (c *call) checkRetention(mode string, until time.Time) error {
	switch {
	case !validMode(mode) || until.IsZero():
		return refuse(gofakes3.ErrInvalidArgument, "A mode of GOVERNANCE or COMPLIANCE and a retain until date must both be supplied")
	case !until.After(c.at):
		return refuse(gofakes3.ErrInvalidArgument, "The retain until date must be in the future!")
	}
	return nil
}

// showLock adds a version's lock to a read's reply. AWS silently leaves out what the caller may not see.
func (c *call) showLock(l *lock) {
	if l != nil && l.mode != "" && !c.denied("s3:GetObjectRetention") {
		c.header.Set(headerLockMode, l.mode)
		c.header.Set(headerLockUntil, l.until.UTC().Format("2006-01-02T15:04:05.999Z"))
	}
	if l != nil && l.hold != "" && !c.denied("s3:GetObjectLegalHold") {
		c.header.Set(headerLockHold, l.hold)
	}
}

// lockTarget returns the version that a lock request names, and a copy of its lock.
func (c *call) lockTarget() (*version, lock, error) {
	if !c.b.lockEnabled && (c.quirks.LockErrors != SeaweedFS || c.HTTP.Method != http.MethodGet) {
		return nil, lock{}, errNoObjectLock()
	}
	v, err := c.target()
	if v != nil && v.marker {
		err = gofakes3.ErrMethodNotAllowed
	}
	if err != nil {
		return nil, lock{}, err
	}
	return v, v.lock.value(), nil
}

type retentionXML struct {
	Mode            string
	RetainUntilDate time.Time
}

func (c *call) getRetention() error {
	_, l, err := c.lockTarget()
	if err != nil || l.mode == "" {
		return cmp.Or(err, c.errUnset("ObjectLockConfigurationNotFoundError"))
	}
	return c.replyXML("Retention", retentionXML{l.mode, l.until.UTC().Truncate(time.Millisecond)})
}

func (c *call) putRetention() error {
	var in retentionXML
	v, l, err := c.lockTarget()
	bypass, bypassErr := c.bypass()
	if err := cmp.Or(err, bypassErr, c.in.decode(&in)); err != nil {
		return err
	}
	if in.Mode != "" || !in.RetainUntilDate.IsZero() { // an empty one asks to remove the retention
		if err := c.checkRetention(in.Mode, in.RetainUntilDate); err != nil {
			return err
		}
	}
	shortens := in.RetainUntilDate.Before(l.until.Truncate(time.Millisecond))
	if (shortens || in.Mode != l.mode) && l.retains(c.at, bypass) {
		return c.errLocked()
	}
	v.lock = &lock{in.Mode, in.RetainUntilDate, l.hold}
	return nil
}

type legalHoldXML struct{ Status string }

func (c *call) getLegalHold() error {
	_, l, err := c.lockTarget()
	if err != nil || l.hold == "" {
		return cmp.Or(err, c.errUnset("NoSuchObjectLegalHold"))
	}
	return c.replyXML("LegalHold", legalHoldXML{l.hold})
}

func (c *call) putLegalHold() error {
	v, l, err := c.lockTarget()
	if err != nil {
		return err
	}
	var in legalHoldXML
	if c.in.decode(&in) != nil || in.Status != holdOn && in.Status != holdOff {
		return gofakes3.ErrMalformedXML
	}
	v.lock = &lock{l.mode, l.until, in.Status}
	return nil
}

// A lockRule is a bucket's default retention.
type lockRule struct {
	Mode  string
	Days  int `xml:",omitempty"`
	Years int `xml:",omitempty"`
}

// apply adds the default to a new version's lock, unless that has a retention of its own.
func (r *lockRule) apply(l *lock, now time.Time) *lock {
	if r == nil || l.value().mode != "" {
		return l
	}
	return &lock{r.Mode, now.UTC().AddDate(r.Years, 0, r.Days), l.value().hold}
}

type lockConfigXML struct {
	ObjectLockEnabled string
	Rule              *ruleXML
}

type ruleXML struct{ DefaultRetention lockRule }

func (c *call) getLockConfig() error {
	if !c.b.lockEnabled {
		return refuse("ObjectLockConfigurationNotFoundError", "Object Lock configuration does not exist for this bucket")
	}
	out := lockConfigXML{ObjectLockEnabled: "Enabled"}
	if c.b.lockRule != nil {
		out.Rule = &ruleXML{*c.b.lockRule}
	}
	return c.replyXML("ObjectLockConfiguration", out)
}

func (c *call) putLockConfig() error {
	var in lockConfigXML
	if c.in.decode(&in) != nil || in.ObjectLockEnabled != "Enabled" {
		return gofakes3.ErrMalformedXML
	}
	var rule *lockRule
	if in.Rule != nil {
		rule = &in.Rule.DefaultRetention
		if !validMode(rule.Mode) || min(rule.Days, rule.Years) != 0 || max(rule.Days, rule.Years) == 0 {
			return gofakes3.ErrMalformedXML
		}
	}
	if c.b.versioning != gofakes3.VersioningEnabled {
		return refuse("InvalidBucketState", "Versioning must be 'Enabled' on the bucket to apply a Object Lock configuration")
	}
	c.b.lockEnabled, c.b.lockRule = true, rule
	return nil
}
