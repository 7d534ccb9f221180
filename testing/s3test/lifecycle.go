package s3test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
)

// lifecycle is a bucket's rules. They are stored and announced, and never carried out.
type lifecycle struct {
	Text  string          `xml:",innerxml"`
	Rules []lifecycleRule `xml:"Rule"`
}

type lifecycleRule struct {
	ID, Status, Prefix string
	Filter             lifecycleFilter
	Expiration         struct {
		Days int
		Date time.Time
	}
}

type lifecycleFilter struct {
	Prefix                                    string
	Tag                                       []struct{ Key, Value string }
	ObjectSizeGreaterThan, ObjectSizeLessThan *int64
	And                                       *lifecycleFilter
}

func (c *call) getLifecycle() error {
	if c.b.lifecycle.Rules == nil {
		return &apiError{http.StatusNotFound, "NoSuchLifecycleConfiguration", "The lifecycle configuration does not exist"}
	}
	return c.replyXML("LifecycleConfiguration", lifecycle{Text: c.b.lifecycle.Text})
}

func (c *call) putLifecycle() error {
	var in lifecycle
	if c.in.decode(&in) != nil || in.Rules == nil {
		return gofakes3.ErrMalformedXML
	}
	c.b.lifecycle = in
	return nil
}

func (c *call) deleteLifecycle() error {
	c.b.lifecycle = lifecycle{}
	c.status = http.StatusNoContent
	return nil
}

// showExpiry names the first rule to take a current version. S3 tells only a request without an ID.
func (c *call) showExpiry(v *version) {
	var first time.Time
	for _, r := range c.b.lifecycle.Rules {
		due := r.Expiration.Date
		if r.Expiration.Days > 0 {
			due = v.time.UTC().AddDate(0, 0, r.Expiration.Days+1).Truncate(24 * time.Hour)
		}
		applies := c.VersionID == "" && r.Status == "Enabled" && strings.HasPrefix(v.key, r.Prefix) && r.Filter.matches(v)
		if applies && !due.IsZero() && (first.IsZero() || due.Before(first)) {
			first = due
			c.header.Set("X-Amz-Expiration", fmt.Sprintf(`expiry-date="%s", rule-id="%s"`, due.UTC().Format(http.TimeFormat), url.PathEscape(r.ID)))
		}
	}
}

func (f *lifecycleFilter) matches(v *version) bool {
	f = cmp.Or(f.And, f)
	tags, _ := url.ParseQuery(v.header.Get(headerTagging)) // what does not parse is no tag
	for _, tag := range f.Tag {
		if !tags.Has(tag.Key) || tags.Get(tag.Key) != tag.Value {
			return false
		}
	}
	tooSmall := f.ObjectSizeGreaterThan != nil && v.size <= *f.ObjectSizeGreaterThan
	tooLarge := f.ObjectSizeLessThan != nil && v.size >= *f.ObjectSizeLessThan
	return strings.HasPrefix(v.key, f.Prefix) && !tooSmall && !tooLarge
}
