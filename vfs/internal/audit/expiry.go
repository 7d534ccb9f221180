package audit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/lifecycle"
)

// This file finds out when the rules take the files that are needed.

// need is a live file that must stay for a time.
type need struct {
	driver.Entry
	// owner is its backup's name, or its own.
	owner string
	Promise

	lifecycle.Fate
	// doubt is why its fate is not known.
	doubt error
}

// endsEarly reports whether a rule takes the file while it is likely to be needed.
func (n *need) endsEarly() bool { return n.Ends.Time.Before(n.Likely) }

var (
	errNotAsked = errors.New("there are too many files to ask about each")
	errNoPace   = errors.New("the policy keeps a number of backups, and one backup does not show how long that is")
)

func (a *auditor) checkExpiry(ctx context.Context, seen *survey) error {
	if a.unread != nil && !a.asksEachFile() {
		return nil // the finding about the rules says so
	}
	backups, err := a.neededBackups(ctx)
	if err != nil {
		return err
	}
	for _, kind := range []struct {
		subject
		needs  []need
		unseen int
	}{
		{backupSubject, backups, 0},
		{controlSubject, a.neededForever(seen.control), seen.control.more},
		{recordSubject, a.neededForever(seen.records), seen.records.more},
	} {
		if err := a.foretell(ctx, kind.needs); err != nil {
			return err
		}
		a.reportExpiry(kind.subject, kind.needs, kind.unseen)
	}
	a.reportLastBackup(backups)
	return nil
}

// asksEachFile reports whether the store tells of each file what the caller may not read in the rules.
func (a *auditor) asksEachFile() bool {
	return errors.Is(a.unread, fs.ErrPermission) && a.Store.TellsExpiry()
}

func (a *auditor) neededForever(s standing) (needs []need) {
	for _, e := range s.files {
		needs = append(needs, need{Entry: e, owner: a.nameOf(e.Key), Promise: Forever})
	}
	return needs
}

func (a *auditor) neededBackups(ctx context.Context) (needs []need, _ error) {
	for _, b := range a.backups.live() {
		for _, file := range b.Files {
			needs = append(needs, need{Entry: file[0], owner: b.Name, Promise: b.Promise})
		}
	}
	mayEndEarly := func(n need) bool { return a.rules.For(n.Key).Of(n.Entry).Ends.Time.Before(n.Likely) }
	if !slices.ContainsFunc(needs, mayEndEarly) {
		return needs, nil
	}
	return needs, a.redate(ctx, needs)
}

// redate gives the files the times that the rules go by. In a history copy, a plan has earlier ones.
func (a *auditor) redate(ctx context.Context, needs []need) error {
	byKey := make(map[string]*need, len(needs))
	for i := range needs {
		byKey[needs[i].Key] = &needs[i]
	}
	return a.list(ctx, a.Prefix, func() func(*history.Chunk) {
		return func(c *history.Chunk) {
			if n := byKey[c.Key]; n != nil && c.First && c.Live() {
				n.Entry = c.Head
			}
		}
	})
}

// foretell gives each file its fate, or a doubt. Where the rules do not settle that, it asks the store.
func (a *auditor) foretell(ctx context.Context, needs []need) error {
	// Of the sure, asking can only show a rule that is sooner still.
	var open, sure []*need
	for i := range needs {
		n := &needs[i]
		own := a.rules.For(n.Key)
		n.Fate = own.Sure().Of(n.Entry)
		soonest := own.Of(n.Entry).Ends.Time
		mayDiffer := a.rules.LocksHold || soonest.Before(n.Ends.Time)
		if n.endsEarly() && !a.rules.LocksHold {
			sure = append(sure, n)
		}
		if a.asksEachFile() || (mayDiffer && soonest.Before(n.Likely)) {
			n.doubt = errNotAsked
			open = append(open, n)
		}
	}
	err := a.askAll(ctx, open)
	for _, n := range sure {
		n.doubt = nil
	}
	for i := range needs {
		if n := &needs[i]; n.NoPace && n.doubt == nil && !n.endsEarly() && a.mayEnd(n) {
			n.doubt = errNoPace
		}
	}
	return err
}

// mayEnd reports whether any rule may ever take a file.
func (a *auditor) mayEnd(n *need) bool {
	return n.Ends.Time.Before(lifecycle.Never) || a.rules.For(n.Key).Of(n.Entry).Ends.Time.Before(lifecycle.Never)
}

// askAll starts with the files that are needed for longest, and goes as far as the audit's allowance.
func (a *auditor) askAll(ctx context.Context, open []*need) error {
	slices.SortFunc(open, func(x, y *need) int {
		return cmp.Or(cmp.Compare(y.Until.Sub(y.ModTime), x.Until.Sub(x.ModTime)), y.Likely.Compare(x.Likely), cmp.Compare(x.Key, y.Key))
	})
	var denial sync.Once
	var denied error
	ask := func(ctx context.Context, n *need) error {
		n.doubt = a.ask(ctx, n)
		if errors.Is(n.doubt, fs.ErrPermission) {
			denial.Do(func() { denied = n.doubt })
		}
		return fatal(ctx, n.doubt)
	}
	// A role that may not ask about the first files is spared the others.
	first := min(len(open), fewLookups)
	err := a.Each(ctx, first, func(ctx context.Context, i int) error { return ask(ctx, open[i]) })
	if rest := open[first:min(len(open), a.lookups)]; err == nil && denied == nil {
		err = a.Each(ctx, len(rest), func(ctx context.Context, i int) error { return ask(ctx, rest[i]) })
	}
	return err
}

// ask settles one file's fate, and returns why it could not.
func (a *auditor) ask(ctx context.Context, n *need) error {
	var err error
	if a.asksEachFile() {
		n.Fate, err = a.announced(ctx, n)
	} else {
		n.Fate, err = a.workOut(ctx, n)
	}
	if errs.IsNotExist(err) {
		n.Ends.Time = lifecycle.Never // it has gone since the listing
		return nil
	}
	return err
}

// announced leaves Gone zero, since the store tells only of the current version.
func (a *auditor) announced(ctx context.Context, n *need) (lifecycle.Fate, error) {
	ends, err := a.Store.ReadExpiry(ctx, n.Key)
	ends.Time = history.Later(cmp.Or(ends.Time, lifecycle.Never), a.rules.Now)
	return lifecycle.Fate{Ends: ends}, err
}

func (a *auditor) workOut(ctx context.Context, n *need) (lifecycle.Fate, error) {
	own := a.rules.For(n.Key)
	if own.HasTags() {
		tags, err := a.Store.ReadTags(ctx, n.Key, "", driver.Info{})
		if err != nil {
			// The store's advice is to do without tags, which would not help here.
			return n.Fate, errs.Hint(err, "")
		}
		own = own.Tagged(tags)
	}
	if own.LocksHold {
		lock, err := a.Store.ReadLock(ctx, n.Key, "")
		if err != nil {
			return n.Fate, err
		}
		own.Now = history.Later(own.Now, lock.RetainUntil)
		if lock.Active(a.rules.Now) {
			own.Now = history.Later(own.Now, n.Renewed)
		}
		if lock.LegalHold {
			own.Rules = nil
		}
	}
	fate := own.Sure().Of(n.Entry)
	if maybe := own.Of(n.Entry).Ends; maybe.Time.Before(n.Likely) && !fate.Ends.Time.Before(n.Likely) {
		return fate, errs.New(errors.ErrUnsupported, "%s goes by %s, which was not read", ruleNamed(maybe.Rule), own.UnknownOf(maybe.Rule))
	}
	return fate, nil
}
