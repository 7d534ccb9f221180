// Package lifecycle works out what a bucket's rules will do to a file, if nobody
// writes or deletes it. It does no I/O, and knows nothing of locks.
package lifecycle

import (
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// Rules is a bucket's lifecycle at one time.
type Rules struct {
	driver.Lifecycle
	// Now is the earliest that a rule can act.
	Now time.Time
	// Outlasts reports whether a current version becomes an old one when it is deleted.
	Outlasts func(driver.Entry) bool
}

// only returns r with some of its rules.
func (r Rules) only(keeps func(*driver.LifecycleRule) bool) Rules {
	all := r.Rules
	r.Rules = nil
	for i := range all {
		if keeps(&all[i]) {
			r.Rules = append(r.Rules, all[i])
		}
	}
	return r
}

func anyOf(list []string, matches func(string) bool) bool {
	return len(list) == 0 || slices.ContainsFunc(list, matches)
}

// Below returns the rules that can match a key with a prefix.
func (r Rules) Below(prefix string) Rules {
	return r.only(func(rule *driver.LifecycleRule) bool {
		return anyOf(rule.Prefixes, func(p string) bool { return strings.HasPrefix(prefix, p) || strings.HasPrefix(p, prefix) })
	})
}

// For returns the rules that match a key.
func (r Rules) For(key string) Rules {
	return r.only(func(rule *driver.LifecycleRule) bool {
		return anyOf(rule.Prefixes, func(p string) bool { return strings.HasPrefix(key, p) }) &&
			anyOf(rule.Suffixes, func(s string) bool { return strings.HasSuffix(key, s) })
	})
}

// Sure leaves out the rules with a condition that a listing does not show. Until then,
// such a condition counts as met.
func (r Rules) Sure() Rules {
	return r.only(func(rule *driver.LifecycleRule) bool { return len(rule.Tags) == 0 && rule.Unknown == "" })
}

// Tagged settles the conditions on tags, for a version that has these.
func (r Rules) Tagged(tags map[string]string) Rules {
	r = r.only(func(rule *driver.LifecycleRule) bool {
		for name, want := range rule.Tags {
			if value, has := tags[name]; !has || value != want {
				return false
			}
		}
		return true
	})
	for i := range r.Rules {
		r.Rules[i].Tags = nil
	}
	return r
}

// HasTags reports whether any rule goes by tags.
func (r Rules) HasTags() bool {
	return slices.ContainsFunc(r.Rules, func(rule driver.LifecycleRule) bool { return len(rule.Tags) > 0 })
}

// TakesCurrent reports whether any rule deletes current versions.
func (r Rules) TakesCurrent() bool {
	return slices.ContainsFunc(r.Rules, func(rule driver.LifecycleRule) bool { return rule.Current && rule.MoveTo == "" })
}

// matches is for the conditions that waiting does not change.
func matches(rule *driver.LifecycleRule, e *driver.Entry) bool {
	isFor := (e.Current && rule.Current) || (!e.Current && rule.Old)
	hasSize := e.Size >= rule.MinSize && (rule.SizeBelow == 0 || e.Size < rule.SizeBelow)
	written := rule.WrittenBefore.IsZero() || e.ModTime.Before(rule.WrittenBefore)
	replaced := rule.ReplacedBefore.IsZero() || e.Replaced.Before(rule.ReplacedBefore)
	hasClass := len(rule.Classes) == 0 || slices.Contains(rule.Classes, e.StorageClass)
	return isFor && hasSize && written && replaced && hasClass
}

// due is when a version is old enough for a rule.
func (r Rules) due(rule *driver.LifecycleRule, e *driver.Entry) time.Time {
	return history.Later(rule.From, history.Later(r.after(e.ModTime, rule.Age), r.after(e.Replaced, rule.OldFor)))
}

func (r Rules) after(start time.Time, wait time.Duration) time.Time {
	if r.Midnight && wait > 0 {
		return start.Add(wait).Truncate(timespec.Day).Add(timespec.Day)
	}
	return start.Add(wait)
}

// UnknownOf names a rule's condition that no listing shows.
func (r Rules) UnknownOf(name string) string {
	for _, rule := range r.Rules {
		if rule.Name == name {
			return rule.Unknown
		}
	}
	return ""
}
