package restore

import (
	"context"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/lifecycle"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

// A version that is uncovered keeps its date, so a lifecycle rule may hide it again at once.

// bucketRules are read when the first file needs them.
type bucketRules struct {
	once sync.Once
	lifecycle.Rules
	unread error
}

func (r *restorer) readRules(ctx context.Context) {
	r.rules.Lifecycle, r.rules.unread = r.Store.Lifecycle(ctx)
	r.rules.Outlasts = func(driver.Entry) bool { return true }
}

// guardExpired refuses a file that the rules are sure to take.
func (r *restorer) guardExpired(ctx context.Context, t timeline.Timeline) (err error) {
	r.rules.once.Do(func() { r.readRules(ctx) })
	own := r.rules.For(t.Key)
	if !own.TakesCurrent() {
		return nil
	}
	if own.Now, err = r.Present(); err != nil {
		return err
	}
	if _, due := own.IsDue(t.Found); !due {
		return nil
	}
	// In a history copy, t has earlier times than the rules go by.
	stored, err := timeline.Of(ctx, r.Store, r.Lister, t.Key, driver.Entry.IsData)
	if err != nil {
		return err
	}
	if own.HasTags() {
		// Where they cannot be read, confirmLasting asks the store.
		if tags, err := r.Store.ReadTags(ctx, t.Key, t.Found.VersionID, driver.Info{}); err == nil {
			own = own.Tagged(tags)
		}
	}
	if rule, due := own.Sure().IsDue(stored.Found); due {
		return errs.Hint(errs.New(errs.ErrConflict, "left alone: the lifecycle rule %q would hide it again at once, since its version keeps its date", rule),
			"undelete it by copy, which gives it a new date")
	}
	return nil
}

// confirmLasting asks the store about an uncovered file, where the rules have left a doubt.
func (r *restorer) confirmLasting(ctx context.Context, key string) error {
	if r.rules.unread == nil && !r.rules.For(key).HasTags() {
		return nil
	}
	// A role that may not ask has its file back all the same.
	ends, _ := r.Store.ReadExpiry(ctx, key)
	if ends.Time.IsZero() {
		return nil
	}
	now, err := r.Present()
	if err != nil || ends.Time.After(now) {
		return err
	}
	return errs.Hint(errs.New(errs.ErrConflict, "its markers are gone, but the lifecycle rule %q has been due to hide it since %s", ends.Rule, ends.Time.UTC().Format(time.DateOnly)),
		"once it is hidden, undelete it by copy, which gives it a new date")
}
